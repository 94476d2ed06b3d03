"""An operation's options to and from a builtin's table, or a FlexBuffer where no table will do."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from interp.errors import ModelError
from interp.formats import flexbuffer
from interp.formats.dialect import Dialect, Field, circle
from interp.formats.dtypes import decode_type, encode_type
from interp.formats.flatbuffer import NUMBERS, Record, enum_value
from interp.formats.places import pick
from interp.ir import Graph, Operation
from interp.ir.dtypes import dtype_named
from interp.ir.tensor import dtype_name

OWN_PREFIX = "interp."
"""Begins the name of a custom operator that stands for one of the IR's own kinds."""

_UNION_FIELDS = {"builtin_options": "BuiltinOptions", "builtin_options2": "BuiltinOptions2"}


def decode_builtin(
    operator: Record, kind: str, dialect: Dialect, graphs: Sequence[Graph]
) -> dict[str, Any]:
    table = dialect.option_tables.get(kind)
    if table is None:
        return {}
    fields = dialect.tables[table]
    record = dict(operator[name] for name in _UNION_FIELDS if operator[name]).get(table)
    if record is None:
        # LiteRT clears every flag of an operator without its table, whatever the flag's default.
        record = {field.name: False if field.default is True else field.default for field in fields}
    return {
        field.name: _decode_option(record[field.name], field, graphs)
        for field in fields
        if record[field.name] is not None
    }


def encode_builtin(
    operation: Operation, dialect: Dialect, graph_numbers: Mapping[Graph, int]
) -> Record | None:
    """The operator's options field, or None if the dialect cannot express the operation."""
    if operation.kind not in dialect.operator_codes:
        return None
    table = dialect.option_tables.get(operation.kind, "")
    fields = {field.name: field for field in dialect.tables.get(table, ())}
    try:
        record = {
            name: _encode_option(value, fields[name], dialect, graph_numbers)
            for name, value in operation.options.items()
            if value is not None
        }
    except flexbuffer.MISFITS:
        return None
    return {
        name: (table, record)
        for name, union in _UNION_FIELDS.items()
        if table in dialect.unions[union].values()
    }


def decode_own(data: bytes, kind: str, graphs: Sequence[Graph]) -> dict[str, Any]:
    def restore(value: Any) -> Any:
        match value:
            case {"$dtype": str(name)}:
                return dtype_named(name)
            case {"$graph": int(number)}:
                return pick(graphs, number, "subgraph")
            case tuple():
                return tuple(map(restore, value))
        return value

    stored = flexbuffer.decode_map(data)
    if stored is None:
        raise ModelError("its options are not a FlexBuffer map")
    # None leaves an option at its default, as it does in a table.
    options = {name: restore(value) for name, value in stored.items() if value is not None}
    _check_schema_options(Operation(kind, [], [], options))
    return options


def encode_own(options: Mapping[str, Any], graph_numbers: Mapping[Graph, int]) -> bytes:
    def tagged(value: Any) -> Any:
        match value:
            case np.dtype():
                return {"$dtype": dtype_name(value)}
            case Graph():
                return {"$graph": graph_numbers[value]}
            case tuple() | list():
                return tuple(map(tagged, value))
        return value

    return flexbuffer.encode_map({name: tagged(value) for name, value in options.items()})


def _check_schema_options(operation: Operation) -> None:
    """Operators trust an option of the schema to have its type, which a FlexBuffer need not."""
    dialect = circle()  # which has every table that TFLite has
    graph_numbers = dict.fromkeys(operation.subgraphs(), 0)
    for field in dialect.tables.get(dialect.option_tables.get(operation.kind, ""), ()):
        value = operation.options.get(field.name)
        may_extend_enum = isinstance(value, str) and field.enum not in (None, "TensorType")
        try:
            if value is not None and not may_extend_enum:
                _encode_option(value, field, dialect, graph_numbers)
        except flexbuffer.MISFITS:
            raise ModelError(f"its option {field.name} cannot be {value!r}") from None


def _names_subgraphs(field: Field) -> bool:
    return "subgraph" in field.name or field.name == "called_computations"


def _decode_option(value: Any, field: Field, graphs: Sequence[Graph]) -> Any:
    def decode(item: Any) -> Any:
        if field.enum == "TensorType":
            return decode_type(item)[0]
        return pick(graphs, item, "subgraph") if _names_subgraphs(field) else item

    if field.kind != "vector":
        return decode(value)
    if field.type == "uint8":
        return value.tobytes()
    return tuple(map(decode, value if field.enum else value.tolist()))


def _encode_option(
    value: Any, field: Field, dialect: Dialect, graph_numbers: Mapping[Graph, int]
) -> Any:
    def encode(item: Any) -> Any:
        if field.type == "bool":
            item = {False: False, True: True}[item]
        elif field.enum == "TensorType":
            if not isinstance(item, np.dtype | type):
                raise TypeError(item)
            item = encode_type(np.dtype(item))
        elif _names_subgraphs(field):
            item = graph_numbers[item]
        NUMBERS[field.type].pack(enum_value(item, field, dialect))  # raises unless it fits
        return item

    if field.kind == "string":
        return str.encode(value)
    return [encode(item) for item in value] if field.kind == "vector" else encode(value)
