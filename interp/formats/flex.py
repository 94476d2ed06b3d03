"""The attributes of a Flex operator, which is a TensorFlow operator kept in a TFLite file.

Its data is a FlexBuffer vector of two strings: the name, and a serialised `NodeDef` message.
"""

import io
import struct
from collections.abc import Iterator
from typing import Any

from flatbuffers import flexbuffers

from interp.errors import ModelError
from interp.formats.flexbuffer import MISFITS
from interp.ir.graph import CUSTOM_PREFIX

FLEX_PREFIX = f"{CUSTOM_PREFIX}Flex"

# Field numbers: of NodeDef, of an entry in its map of attributes, and of AttrValue and its list.
_ATTRIBUTE = 5
_NAME, _VALUE = 1, 2
_LIST, _STRING, _INTEGER, _FLOAT, _BOOL = 1, 2, 3, 4, 5
_VARINT, _SIZED, _FIXED_WIDTHS = 0, 2, {1: 8, 5: 4}


def decode_attributes(data: bytes) -> dict[str, Any]:
    """Strings, numbers, truth values and lists of integers. The tensors tell their own types."""
    try:
        node = flexbuffers.GetRoot(data).AsVector[1].AsStringBytes
        entries = [dict(_fields(entry)) for number, entry in _fields(node) if number == _ATTRIBUTE]
        values = {entry[_NAME].decode(): _value(entry.get(_VALUE, b"")) for entry in entries}
    except MISFITS:
        raise ModelError("its options are not a TensorFlow node") from None
    return {name: value for name, value in values.items() if value is not None}


def _value(message: bytes) -> Any:
    number, payload = next(_fields(message), (0, b""))
    if number == _LIST:
        packed = (part for field, part in _fields(payload) if field == _INTEGER)
        return tuple(_varints(b"".join(packed)))
    if number == _STRING:
        return payload.decode(errors="replace")
    if number == _FLOAT:
        return struct.unpack("<f", payload)[0]
    if number in (_INTEGER, _BOOL):
        integer = _varint(io.BytesIO(payload))
        return bool(integer) if number == _BOOL else integer
    return None


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the encoded value of each field of a protocol buffer."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        number, wire_type = divmod(_varint(stream), 8)
        start = stream.tell()
        if wire_type == _VARINT:
            _varint(stream)
            yield number, message[start : stream.tell()]
            continue
        size = _varint(stream) if wire_type == _SIZED else _FIXED_WIDTHS[wire_type]
        payload = stream.read(size)
        if len(payload) != size:
            raise ValueError("a field is cut short")
        yield number, payload


def _varints(packed: bytes) -> Iterator[int]:
    stream = io.BytesIO(packed)
    while stream.tell() < len(packed):
        yield _varint(stream)


def _varint(stream: io.BytesIO) -> int:
    """A signed 64-bit integer, in groups of 7 bits."""
    value = 0
    for shift in range(0, 64, 7):
        (byte,) = stream.read(1)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value + 2**63) % 2**64 - 2**63
    raise ValueError("an integer is too long")
