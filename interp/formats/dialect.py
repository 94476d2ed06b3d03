"""TFLite and Circle as two dialects of one format, so that one reader and writer serve both."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeVar

from interp.formats import tables

Key = TypeVar("Key")
Value = TypeVar("Value")


class Field(NamedTuple):
    slot: int
    name: str
    kind: Literal["scalar", "vector", "string", "table", "tables", "union"]
    type: str
    """A number type such as `int32`, or the name of a table or a union."""
    default: Any
    enum: str | None = None


class Dialect:
    def __init__(self, name: str, identifier: bytes, *layers: dict[str, Any]) -> None:
        def merged(section: str) -> dict[Any, Any]:
            entries = {key: value for layer in layers for key, value in layer[section].items()}
            return {key: value for key, value in entries.items() if value is not None}

        self.name = name
        self.identifier = identifier
        self.operators: dict[int, str] = merged("operators")
        self.operator_codes = inverted(self.operators)
        self.option_tables: dict[str, str] = merged("option_tables")
        self.enums: dict[str, dict[int, str]] = merged("enums")
        self.unions: dict[str, dict[int, str]] = merged("unions")
        self.tables = {
            table: tuple(Field(*field) for field in fields)
            for table, fields in merged("tables").items()
        }


def inverted(mapping: Mapping[Key, Value]) -> dict[Value, Key]:
    return {value: key for key, value in mapping.items()}


@functools.cache
def tflite() -> Dialect:
    return Dialect("TFLite", b"TFL3", tables.TFLITE)


@functools.cache
def circle() -> Dialect:
    return Dialect("Circle", b"CIR0", tables.TFLITE, tables.CIRCLE)
