from svmstruct_py.cython_ext.base.arrays import Floats, Indices

class PackedBlocks:
    places: Indices
    w: Floats
