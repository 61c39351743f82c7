"""Print what one core can do in a second, as JSON. NumPy's BLAS is the yardstick, not our code."""

import json
import os
import timeit
from collections.abc import Callable
from functools import partial

THREAD_LIMITS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
SIDE = 512
CACHED_BYTES, UNCACHED_BYTES = 2**18, 2**28


def rate(work: Callable[[], object], amount: int, calls: int) -> float:
    return amount * calls / min(timeit.repeat(work, number=calls, repeat=9))


def main() -> None:
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    import numpy as np

    square = np.ones((SIDE, SIDE))
    cached, uncached = np.ones(CACHED_BYTES // 8), np.ones(UNCACHED_BYTES // 8)
    rates = {
        "multiply_adds": rate(partial(np.dot, square, square), SIDE**3, 1),
        "cached_bytes": rate(partial(np.dot, cached, cached), CACHED_BYTES, 500),
        "uncached_bytes": rate(partial(np.dot, uncached, uncached), UNCACHED_BYTES, 1),
    }
    print(json.dumps(rates))


if __name__ == "__main__":
    main()
