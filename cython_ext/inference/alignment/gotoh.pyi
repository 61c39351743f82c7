from typing import final

from svmstruct_py.cython_ext.base.arrays import Floats

@final
class Gotoh: ...

def table_bytes(n: Floats, m: Floats, n_levels: Floats) -> Floats: ...
