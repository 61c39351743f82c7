from typing import final

from svmstruct_py.cython_ext.base.arrays import Floats, Indices

@final
class PackedBlocks:
    places: Indices
    w: Floats

LEAST_WORDS: int

MOST_PARTS: int
