"""TFLite and Circle as two dialects of one format, so that one reader and writer serve both."""

import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from interp.formats import tables


class Field(NamedTuple):
    slot: int
    name: str
    kind: Literal["scalar", "vector", "string", "table", "tables", "union"]
    type: str
    """A number type such as `int32`, or the name of a table or a union."""
    default: Any
    enum: str | None = None


class Dialect:
    def __init__(self, name: str, identifier: bytes, schema: dict[str, Any]) -> None:
        self.name = name
        self.identifier = identifier
        self.operators: dict[int, str] = schema["operators"]
        self.operator_codes = inverted(self.operators)
        self.option_tables: dict[str, str] = schema["option_tables"]
        self.enums: dict[str, dict[int, str]] = schema["enums"]
        self.unions: dict[str, dict[int, str]] = schema["unions"]
        self.tables = {
            table: tuple(Field(*field) for field in fields)
            for table, fields in schema["tables"].items()
        }


def inverted[Key, Value](mapping: Mapping[Key, Value]) -> dict[Value, Key]:
    return {value: key for key, value in mapping.items()}


@functools.cache
def tflite() -> Dialect:
    return Dialect("TFLite", b"TFL3", tables.TFLITE)


@functools.cache
def circle() -> Dialect:
    return Dialect("Circle", b"CIR0", _changed(tables.TFLITE, tables.CIRCLE))


def _changed(base: dict[Any, Any], changes: dict[Any, Any]) -> dict[Any, Any]:
    """Nested dictionaries are changed entry by entry, and None removes an entry."""
    return {
        key: _changed(base.get(key, {}), changes.get(key, {})) if isinstance(value, dict) else value
        for key, value in (base | changes).items()
        if value is not None
    }
