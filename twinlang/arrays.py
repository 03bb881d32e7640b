"""Names for the array types that the stages hand to each other.

The names tell the reader the dtype. The checker is not told, since NumPy's stubs lose it in `bincount` and the like.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
