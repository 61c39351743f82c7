from svmstruct_py.cython_ext.base.arrays import AnyFloats, AnyIndices

def count_swaps(
    scores: AnyFloats, grades: AnyFloats, queries: AnyIndices
) -> tuple[memoryview[int], memoryview[int]]: ...
