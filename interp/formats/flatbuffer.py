"""FlatBuffers to and from plain records, driven by a dialect's tables.

A record has every field of its table. An enum is its name, a vector of numbers an array, a union
a pair of a table's name and a record, and anything absent is its default, no tables, or None.
"""

import struct
from typing import Any

import flatbuffers
import numpy as np

from interp.errors import ModelError
from interp.formats.dialect import Dialect, Field, inverted
from interp.ir import Array
from interp.ir.paging import Content

type Record = dict[str, Any]

BYTE_VECTOR_ALIGNMENT = 16
_FORMATS = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
}
NUMBERS = {name: struct.Struct(f"<{code}") for name, code in _FORMATS.items()}

# Offsets may share a target, so a small file can describe an endless amount of data.
_WORK_PER_BYTE = 16
_WORK_PER_TABLE = 64


def decode(content: Content, dialect: Dialect) -> Record:
    """The root table. Every offset is checked, and arrays are views of `content`."""
    decoder = _Decoder(content, dialect)
    try:
        return decoder.table(decoder.follow(0), "Model")
    except _Fault as fault:
        place = "".join(reversed(fault.path)).lstrip(".") or "the root table"
        raise ModelError(f"damaged {dialect.name} file: {place}: {fault}") from None


def encode(model: Record, dialect: Dialect, capacity: int = 1024) -> bytes:
    """Fields that a record lacks, or that are None, are left out. `capacity` guesses the size."""
    builder = flatbuffers.Builder(capacity)
    builder.Finish(_Encoder(builder, dialect).table(model, "Model"), dialect.identifier)
    return bytes(memoryview(builder.Bytes)[builder.Head() :])  # `Output` would copy it once more


def integers(vector: Array | None) -> list[int]:
    return [] if vector is None else list(vector.tolist())


def enum_value(name: Any, field: Field, dialect: Dialect) -> Any:
    """What the file stores for a value of the field, which is the value itself if no enum."""
    return inverted(dialect.enums[field.enum])[name] if field.enum else name


class _Fault(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.path: list[str] = []


class _Decoder:
    def __init__(self, content: Content, dialect: Dialect) -> None:
        self._content = content
        self._dialect = dialect
        self._work_left = _WORK_PER_BYTE * len(content)
        self._layouts: dict[tuple[int, str], tuple[Record, list[tuple[Field, int, int]]]] = {}

    def follow(self, position: int) -> int:
        return position + int(self._number(position, "uint32"))

    def table(self, position: int, name: str) -> Record:
        self._spend(_WORK_PER_TABLE)
        key = position - self._number(position, "int32"), name
        if key not in self._layouts:
            self._layouts[key] = self._layout(*key)
        defaults, present = self._layouts[key]
        record = defaults.copy()
        for field, offset, tag_offset in present:
            try:
                if field.kind == "union":
                    tag = self._number(position + tag_offset, "uint8") if tag_offset else 0
                    record[field.name] = self._union(position + offset, field.type, tag)
                else:
                    record[field.name] = self._value(position + offset, field)
            except _Fault as fault:
                fault.path.append(f".{field.name}")
                raise
        return record

    def _layout(self, vtable: int, name: str) -> tuple[Record, list[tuple[Field, int, int]]]:
        """A table's defaults, and the offsets of each stored field and of the slot before it."""
        fields = self._dialect.tables[name]
        size = self._number(vtable, "uint16")
        self._require(vtable, size)

        def offset(slot: int) -> int:
            entry = 4 + 2 * slot
            return self._number(vtable + entry, "uint16") if 4 <= entry <= size - 2 else 0

        stored = [(field, offset(field.slot), offset(field.slot - 1)) for field in fields]
        defaults = {field.name: () if field.kind == "tables" else field.default for field in fields}
        return defaults, [entry for entry in stored if entry[1]]

    def _value(self, position: int, field: Field) -> Any:
        if field.kind == "scalar":
            number = self._number(position, field.type)
            return self._enum_name(number, field.enum) if field.enum else number
        target = self.follow(position)
        if field.kind == "table":
            return self.table(target, field.type)
        if field.kind == "tables":
            return self._tables(target, field.type)
        if field.kind == "string":
            start, length = self._extent(target, 1)
            return self._content[start : start + length].decode(errors="replace")
        start, length = self._extent(target, NUMBERS[field.type].size)
        numbers = np.frombuffer(self._content, field.type, length, start)
        return [self._enum_name(n, field.enum) for n in numbers.tolist()] if field.enum else numbers

    def _tables(self, position: int, name: str) -> list[Record]:
        start, length = self._extent(position, 4)
        records: list[Record] = []
        try:
            for entry in range(start, start + 4 * length, 4):
                records.append(self.table(self.follow(entry), name))
        except _Fault as fault:
            fault.path.append(f"[{len(records)}]")
            raise
        return records

    def _union(self, position: int, union: str, tag: int) -> tuple[str, Record] | None:
        if tag == 0:
            return None
        # A newer schema's table is skipped here, and judged by whoever needs it.
        name = self._dialect.unions[union].get(tag)
        return (name, self.table(self.follow(position), name)) if name else (f"{union} {tag}", {})

    def _enum_name(self, value: int, enum: str) -> str:
        if value not in self._dialect.enums[enum]:
            raise _Fault(f"{value} is no {enum}")
        return self._dialect.enums[enum][value]

    def _extent(self, position: int, item_size: int) -> tuple[int, int]:
        length = self._number(position, "uint32")
        self._require(position + 4, length * item_size)
        self._spend(length * item_size)
        return position + 4, length

    def _number(self, position: int, type_name: str) -> Any:
        layout = NUMBERS[type_name]
        self._require(position, layout.size)
        return layout.unpack_from(self._content, position)[0]

    def _require(self, start: int, size: int) -> None:
        if start < 0 or start + size > len(self._content):
            raise _Fault(
                f"bytes {start} to {start + size} are outside a file of {len(self._content)} "
                "bytes; it may be truncated"
            )

    def _spend(self, work: int) -> None:
        self._work_left -= work
        if self._work_left < 0:
            raise _Fault("offsets lead to the same data over and over")


class _Encoder:
    def __init__(self, builder: flatbuffers.Builder, dialect: Dialect) -> None:
        self.builder = builder
        self._dialect = dialect

    def table(self, record: Record, name: str) -> int:
        fields = [f for f in self._dialect.tables[name] if record.get(f.name) is not None]
        # Whatever a table points to has to be written before the table is begun.
        targets = {f: self._target(record[f.name], f) for f in fields if f.kind != "scalar"}
        self.builder.StartObject(max((field.slot + 1 for field in fields), default=0))
        for field in fields:
            value = record[field.name]
            if field.kind == "scalar":
                prepend = getattr(self.builder, f"Prepend{field.type.capitalize()}Slot")
                stored = (enum_value(v, field, self._dialect) for v in (value, field.default))
                prepend(field.slot, *stored)
            else:
                self.builder.PrependUOffsetTRelativeSlot(field.slot, targets[field], 0)
            if field.kind == "union":
                tag = inverted(self._dialect.unions[field.type])[value[0]]
                self.builder.PrependUint8Slot(field.slot - 1, tag, 0)
        return int(self.builder.EndObject())

    def _target(self, value: Any, field: Field) -> Any:
        if field.kind == "string":
            return self.builder.CreateString(value)
        if field.kind == "table":
            return self.table(value, field.type)
        if field.kind == "union":
            return self.table(value[1], value[0])
        if field.kind == "tables":
            offsets = [self.table(record, field.type) for record in value]
            self.builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                self.builder.PrependUOffsetTRelative(offset)
            return self.builder.EndVector()
        if field.type == "uint8":
            self.builder.Prep(BYTE_VECTOR_ALIGNMENT, len(value))
            return self.builder.CreateByteVector(bytes(value))
        if field.enum:
            value = [enum_value(name, field, self._dialect) for name in value]
        return self.builder.CreateNumpyVector(np.asarray(value, field.type))
