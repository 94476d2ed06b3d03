"""A constant's value to and from the bytes that a file stores."""

import itertools
import math

import numpy as np

from interp.errors import ModelError
from interp.ir import Array, DType, Shape
from interp.ir.tensor import STRING, dtype_name


def decode_constant(stored: Array, dtype: DType, shape: Shape, bits: int | None) -> Array:
    """A view of the bytes `stored` wherever their layout and alignment allow it."""
    count = math.prod(shape)
    if dtype == STRING:
        return _decode_strings(stored, count).reshape(shape)
    size = -(-count * bits // 8) if bits else count * dtype.itemsize
    if stored.size != size:
        type_name = f"{bits}-bit" if bits else dtype_name(dtype)
        raise ModelError(
            f"{type_name} of shape {shape} takes {size} bytes, but its buffer has {stored.size}"
        )
    if bits:
        return _unpack(stored, dtype, bits)[:count].reshape(shape)
    values = stored != 0 if dtype.kind == "b" else stored.view(dtype)
    return np.require(values, requirements="A").reshape(shape)


def encode_constant(data: Array, bits: int | None) -> bytes:
    if data.dtype == STRING:
        return _encode_strings(data.ravel().tolist())
    return _pack(data, bits) if bits else data.tobytes()


def _unpack(stored: Array, dtype: DType, bits: int) -> Array:
    """Lowest bits first. Each field goes to the top of a byte and back, which extends its sign."""
    values = np.empty((stored.size, 8 // bits), dtype)
    for field, shift in enumerate(range(8 - bits, -1, -bits)):
        np.right_shift((stored << shift).view(dtype), 8 - bits, out=values[:, field])
    return values.reshape(-1)


def _pack(data: Array, bits: int) -> bytes:
    if np.any((data << (8 - bits)) >> (8 - bits) != data):
        raise ModelError(f"its values do not fit {bits} bits")
    fields = np.pad(data.ravel().view(np.uint8) & (2**bits - 1), (0, -data.size % (8 // bits)))
    shifted = fields.reshape(-1, 8 // bits) << np.arange(0, 8, bits, dtype=np.uint8)
    return bytes(np.bitwise_or.reduce(shifted, axis=1))


def _decode_strings(stored: Array, count: int) -> Array:
    """The buffer holds the count, an offset for each string and for the end, then the text."""
    content, header_size = stored.tobytes(), 4 * (count + 2)
    if len(content) < header_size or int.from_bytes(content[:4], "little") != count:
        raise ModelError(f"its buffer does not hold {count} strings")
    offsets = np.frombuffer(content, np.int32, count + 1, 4)
    if np.any(np.diff(offsets, prepend=header_size, append=len(content)) < 0):
        raise ModelError("its strings overlap or leave their buffer")
    return np.array([content[a:b] for a, b in itertools.pairwise(offsets.tolist())], STRING)


def _encode_strings(strings: list[bytes]) -> bytes:
    offsets = itertools.accumulate(map(len, strings), initial=4 * (len(strings) + 2))
    return np.array([len(strings), *offsets], np.int32).tobytes() + b"".join(strings)
