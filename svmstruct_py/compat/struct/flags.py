"""The flags that the four structural learners share."""

import math
from collections.abc import Collection

from svmstruct_py.compat.kernel_flags import KERNEL_FLAGS
from svmstruct_py.compat.program import VERBOSITY, Flag, real, tuning, whole

FILES = {"TRAIN": None, "MODEL": "svm_struct_model"}


def learner_flags(
    loss: Flag, algorithm: int, epsilon: float = 0.1, algorithms: Collection[int] = range(5)
) -> dict[str, Flag]:
    return {
        "-v": VERBOSITY,
        "-c": Flag(real, None, "C, the price of the mean slack; required", low=0, high=math.inf),
        "-e": Flag(real, epsilon, "stop within C times this of the optimum"),
        "-l": loss,
        "-o": Flag(whole, 2, "the loss rescales: 1 the slack, 2 the margin", (1, 2)),
        "-p": Flag(whole, 1, "the slacks' exponent", (1, 2)),
        "-w": Flag(
            whole,
            algorithm,
            "the original's algorithm, whose summary lines are printed",
            algorithms,
        ),
        **KERNEL_FLAGS,
        "-a": Flag(str, None, "gets the duals of the final working set"),
        **tuning("-y", "-k", "-f", "-b", "-q", "-n", "-m", "-h", "-#"),
    }
