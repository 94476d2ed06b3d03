"""LLVM's types and constants for numpy's dtypes."""

import functools
import struct
from typing import Any

import numpy as np

from interp.codegen.emit.assembly import Operand
from interp.ir import DType

BOOL = np.dtype(np.bool_)
INT8 = np.dtype(np.int8)
UINT8 = np.dtype(np.uint8)
INT16 = np.dtype(np.int16)
UINT16 = np.dtype(np.uint16)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
FLOAT16 = np.dtype(np.float16)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX64 = np.dtype(np.complex64)

_FLOAT_TYPES = {FLOAT16: "half", FLOAT32: "float", FLOAT64: "double"}


class NotNative(Exception):
    """There is no generated code for this case, so it is left to `cker`."""


def is_opaque(dtype: DType) -> bool:
    """Whether it is held as an integer's bits, which are only moved and converted."""
    return dtype == COMPLEX64 or (dtype.kind == "V" and dtype.name == "bfloat16")


def unsigned_like(dtype: DType) -> DType:
    """The type that stands in for `dtype` where its elements are only moved."""
    if dtype.hasobject or dtype.itemsize not in (1, 2, 4, 8):
        raise NotNative(dtype)
    return np.dtype(f"u{dtype.itemsize}")


@functools.cache
def llvm_type(dtype: DType, lanes: int = 1) -> str:
    if lanes > 1:
        return f"<{lanes} x {llvm_type(dtype)}>"
    if dtype.kind in "biu" or is_opaque(dtype):
        return "i1" if dtype == BOOL else f"i{8 * dtype.itemsize}"
    if dtype not in _FLOAT_TYPES:
        raise NotNative(dtype)
    return _FLOAT_TYPES[dtype]


@functools.cache
def overload_suffix(dtype: DType, lanes: int) -> str:
    """How an intrinsic's name spells this type, such as `v16f32`."""
    element = "i1" if dtype == BOOL else f"{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"
    return element if lanes == 1 else f"v{lanes}{element}"


def llvm_constant(value: Any, dtype: DType, lanes: int = 1) -> Operand:
    """`value` in every lane. An integer wraps to the type, as a cast would."""
    return _splat(np.asarray(value).astype(dtype).tobytes(), dtype, lanes)


@functools.lru_cache(4096)
def _splat(bits: bytes, dtype: DType, lanes: int) -> Operand:
    # Keyed by bits, since 0.0 equals -0.0.
    type = llvm_type(dtype)
    number = np.frombuffer(bits, unsigned_like(dtype) if is_opaque(dtype) else dtype)[0].item()
    name = f"0x{struct.pack('>d', number).hex()}" if dtype.kind == "f" else str(int(number))
    return Operand(llvm_type(dtype, lanes), name if lanes == 1 else f"splat ({type} {name})")


@functools.lru_cache(4096)
def llvm_vector(values: tuple[int, ...], dtype: DType) -> Operand:
    type = llvm_type(dtype)
    elements = ", ".join(f"{type} {int(value)}" for value in values)
    return Operand(llvm_type(dtype, len(values)), f"<{elements}>")
