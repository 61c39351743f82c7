"""Names for the array types that cross into the kernels."""

from array import array
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

# For code that also runs without NumPy, and imports these only to check its types.
AnyFloats: TypeAlias = "Floats | memoryview[float] | array[float]"
AnyCodes: TypeAlias = "Codes | memoryview[int] | array[int]"
AnyIndices: TypeAlias = "Indices | memoryview[int] | array[int]"
