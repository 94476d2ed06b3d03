"""Find a dtype from the name that `dtype_name` gives it."""

import numpy as np

from interp.errors import ModelError
from interp.ir.tensor import OWN_DTYPE_NAMES, DType

_NUMPY_NAMES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float16 float32 float64 complex64 complex128"
)
_DTYPES: dict[str, DType] = {
    **{name: np.dtype(name) for name in _NUMPY_NAMES.split()},
    **{name: dtype for dtype, name in OWN_DTYPE_NAMES.items()},
}
_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


def dtype_named(name: str) -> DType:
    if name in _DTYPES:
        return _DTYPES[name]
    if name not in _ML_DTYPES:
        raise ModelError(f"there is no type {name!r}")
    import ml_dtypes

    dtype: DType = np.dtype(getattr(ml_dtypes, name))
    return dtype
