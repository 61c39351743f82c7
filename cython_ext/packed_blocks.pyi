from svmstruct_py.cython_ext.arrays import Floats, Indices

class PackedBlocks:
    places: Indices
    w: Floats
