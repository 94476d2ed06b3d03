"""The schemas' tensor types as numpy dtypes."""

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import DType
from interp.ir.dtypes import dtype_named
from interp.ir.tensor import dtype_name

_PACKED = {"INT4": ("int8", 4), "INT2": ("int8", 2), "UINT4": ("uint8", 4)}
_UNSUPPORTED_PREFIXES = ("GGML_", "MX")


def decode_type(name: str) -> tuple[DType, int | None]:
    """The dtype in memory, and the bits of an element if the file packs several in a byte."""
    if name in _PACKED:
        storage, bits = _PACKED[name]
        return np.dtype(storage), bits
    if name.startswith(_UNSUPPORTED_PREFIXES):
        raise UnsupportedError(f"the type {name} is not supported")
    return dtype_named(name.lower()), None


def encode_type(dtype: DType, bits: int | None = None) -> str:
    name = dtype_name(dtype).upper()
    return name.replace("8", str(bits)) if bits else name
