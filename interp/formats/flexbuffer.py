"""FlexBuffer maps, in which custom operators keep their options."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

MISFITS = (AssertionError, LookupError, OverflowError, TypeError, ValueError, struct.error)
"""What `flatbuffers` and `struct` raise for bytes or a value that they cannot take."""

_MAX_DEPTH = 16
_WORK_PER_BYTE = 16  # values may share storage, so a few bytes can describe endless data


def decode_map(data: bytes) -> dict[str, Any] | None:
    """None unless `data` is a well-formed map. Vectors become tuples."""
    work_left = _WORK_PER_BYTE * len(data)

    def spend(work: int) -> None:
        nonlocal work_left
        work_left -= work
        if work_left < 0:
            raise ValueError("the data expands too far")

    def convert(reference: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ValueError("the data nests too deeply")
        spend(4)
        if reference.IsMap:
            keys, values = reference.AsMap.Keys, reference.AsMap.Values
            names = (str(convert(keys[i], depth + 1)) for i in range(len(keys)))
            return {name: convert(values[i], depth + 1) for i, name in enumerate(names)}
        if reference.IsVector or reference.IsTypedVector or reference.IsFixedTypedVector:
            items = _vector(reference)
            return tuple(convert(items[i], depth + 1) for i in range(len(items)))
        value = bytes(reference.AsBlob) if reference.IsBlob else reference.Value
        spend(len(value) if isinstance(value, str | bytes) else 0)
        return value

    try:
        root = flexbuffers.GetRoot(data)
        return convert(root, 0) if root.IsMap else None
    except MISFITS:
        return None


def encode_map(options: Mapping[str, Any]) -> bytes:
    return bytes(flexbuffers.Dumps(_plain(options)))


def _vector(reference: Any) -> Any:
    if reference.IsTypedVector:
        return reference.AsTypedVector
    return reference.AsFixedTypedVector if reference.IsFixedTypedVector else reference.AsVector


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple | list) else value
