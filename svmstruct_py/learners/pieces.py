"""Cutting a pass over the examples up, so that threads finish together and Ctrl-C is seen soon."""

from svmstruct_py.cython_ext.base.arrays import Indices

PIECES_A_THREAD = 32
MIN_PIECE = 16
# A shorter piece would not be worth its call.
LEAST_SECONDS = 1e-3


def piece_size(n_examples: int, threads: int) -> int:
    return max(-(-n_examples // (PIECES_A_THREAD * threads)), MIN_PIECE)


def pieces_of(examples: Indices, threads: int) -> list[Indices]:
    size = piece_size(len(examples), threads)
    return [examples[at : at + size] for at in range(0, len(examples), size)]


def tapering(examples: Indices, threads: int, seconds: float, most: int) -> list[Indices]:
    """Cut pieces of at most `most` that shrink towards the end. An example takes about `seconds`.

    The cuts depend on the clock, so this is only for work whose result does not depend on them.
    """
    least = most if threads == 1 or seconds <= 0 else min(int(LEAST_SECONDS / seconds) + 1, most)
    pieces, at = [], 0
    while at < len(examples):
        size = min(max((len(examples) - at) // (2 * threads), least), most)
        pieces.append(examples[at : at + size])
        at += size
    return pieces
