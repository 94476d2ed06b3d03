"""The data in a file: buffers inside and past the flatbuffer, and the constants made of them."""

import numpy as np

from interp.errors import ModelError, UnsupportedError
from interp.formats.constants import decode_constant
from interp.formats.flatbuffer import Record
from interp.formats.places import pick
from interp.formats.sparsity import stored_positions
from interp.ir import Array, Tensor
from interp.ir.paging import Content
from interp.limits import Allowance

_POSITION_SIZE = 8


class Storage:
    def __init__(self, content: Content, buffers: list[Record]) -> None:
        self.allowance = Allowance(len(content))
        self._content = np.frombuffer(content, np.uint8)
        self._buffers = buffers
        self._constants: dict[tuple[object, ...], Array] = {}

    def locate(self, inside: Array | None, offset: int, size: int) -> Array:
        """The bytes that are either in the flatbuffer or, given an offset above 1, after it."""
        if offset <= 1:
            return self._content[:0] if inside is None else inside
        if offset + size > self._content.size:
            raise ModelError(
                f"its data, bytes {offset} to {offset + size}, is outside a file of "
                f"{self._content.size} bytes, which may be truncated"
            )
        return self._content[offset : offset + size]

    def buffer(self, index: int) -> Array:
        if index == 0:
            return self._content[:0]
        record = pick(self._buffers, index, "buffer")
        return self.locate(record["data"], record["offset"], record["size"])

    def copy(self, stored: Array) -> bytes:
        self.allowance.spend(stored.size)
        return stored.tobytes()

    def constant(self, record: Record, tensor: Tensor) -> Array | None:
        """The tensor's read-only value, if it has one. Tensors with one buffer share an array."""
        if record.get("external_buffer"):
            raise UnsupportedError("weights in a separate file are not supported")
        if record.get("compression_type", "NONE") != "NONE":
            raise UnsupportedError(f"{record['compression_type']} compression is not supported")
        stored = self.buffer(record["buffer"])
        if record["sparsity"] and record["sparsity"]["dim_metadata"] and tensor.size:
            return self._densify(stored, record["sparsity"], tensor)
        if not stored.size:
            return None
        key = record["buffer"], tensor.dtype, tensor.shape, tensor.bits
        if key not in self._constants:
            data = decode_constant(stored, tensor.dtype, tensor.shape, tensor.bits)
            if not np.may_share_memory(data, stored):
                self.allowance.spend(max(data.nbytes, stored.size))
            data.flags.writeable = False
            self._constants[key] = data
        return self._constants[key]

    def _densify(self, stored: Array, sparsity: Record, tensor: Tensor) -> Array:
        if tensor.dtype.hasobject:
            raise UnsupportedError("sparse strings are not supported")
        self.allowance.spend(tensor.nbytes + tensor.size * _POSITION_SIZE)
        positions = stored_positions(sparsity, tensor.shape)
        dense = np.zeros(tensor.shape, tensor.dtype)
        dense.put(positions, decode_constant(stored, tensor.dtype, positions.shape, tensor.bits))
        dense.flags.writeable = False
        return dense
