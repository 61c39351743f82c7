from svmstruct_py.cython_ext.base.arrays import Floats

def solve_block(
    gram: Floats, alpha: Floats, gradient: Floats, cap: float, tolerance: float, max_steps: int
) -> bool: ...
