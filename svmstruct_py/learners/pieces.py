"""Cutting a pass over the examples up, so that threads finish together and Ctrl-C is seen soon."""

from svmstruct_py.cython_ext.base.arrays import Indices

PIECES_A_THREAD = 32
MIN_PIECE = 16


def pieces_of(examples: Indices, threads: int, a_thread: int = PIECES_A_THREAD) -> list[Indices]:
    size = max(-(-len(examples) // (a_thread * threads)), MIN_PIECE)
    return [examples[at : at + size] for at in range(0, len(examples), size)]
