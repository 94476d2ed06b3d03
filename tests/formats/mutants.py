"""Damaged copies of model files."""

import numpy as np

from interp.formats import flatbuffer
from interp.formats.dialect import circle, tflite

_INTEGERS = [-(2**31), -129, -2, -1, 0, 1, 2, 3, 4, 5, 7, 8, 33, 127, 256, 65536, 2**31 - 1]
_FLOATS = [np.nan, np.inf, -1.0, 0.0, 1e-40, 1e-12, 0.5, 1e12, 3e38]


def byte_mutant(content, rng):
    """Cut short, or with a few bytes or words replaced, mostly near the ends, where tables are."""
    if rng.random() < 0.05:
        return content[: rng.randrange(len(content))]
    mutant = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        position = rng.randrange(min(len(content), rng.choice([2000, 30000, len(content)])) - 4)
        position = rng.choice([position, len(content) - 4 - position])
        if rng.random() < 0.6:
            mutant[position] = rng.choice(
                [rng.randrange(256), mutant[position] ^ 1 << rng.randrange(8)]
            )
        else:
            position &= ~3
            mutant[position : position + 4] = np.int32(rng.choice(_INTEGERS)).tobytes()
    return bytes(mutant)


def field_mutant(content, rng):
    """A sound flatbuffer in which a field or two have other values."""
    dialect = circle() if content[4:8] == b"CIR0" else tflite()
    model = flatbuffer.decode(content, dialect)
    by_field = {}
    for record, field in _fields(model, "Model", dialect):
        by_field.setdefault(field, []).append(record)
    for field in rng.sample(list(by_field), rng.choice([1, 1, 2, 3])):
        record = rng.choice(by_field[field])
        record[field.name] = _other_value(record[field.name], field, dialect, rng)
    return flatbuffer.encode(model, dialect)


def _fields(record, table, dialect):
    for field in dialect.tables[table]:
        value = record[field.name]
        if value is None or field.name.startswith(("debug", "external", "large", "variant")):
            continue
        yield record, field
        if field.kind == "union":
            yield from _fields(value[1], value[0], dialect)
        for inner in {"tables": value, "table": [value]}.get(field.kind, ()):
            yield from _fields(inner, field.type, dialect)


def _other_value(value, field, dialect, rng):
    if field.kind == "scalar":
        return _other_scalar(value, field, dialect, rng)
    if field.kind not in ("vector", "tables") or not len(value) or rng.random() < 0.1:
        return None
    items = value.copy() if field.type == "uint8" else list(value)
    position = rng.randrange(min(len(items), 256))
    if field.type == "uint8" and rng.random() < 0.2:
        return items[:position]
    if field.kind == "vector" and (field.type == "uint8" or rng.random() < 0.7):
        items[position] = _other_scalar(items[position], field, dialect, rng)
    else:
        items[position : position + 1] = rng.choice([[], [items[position]] * 2])
    return items


def _other_scalar(value, field, dialect, rng):
    if field.enum:
        return rng.choice(list(dialect.enums[field.enum].values()))
    if field.type == "bool":
        return not value
    if field.type == "float32":
        return rng.choice(_FLOATS)
    number = rng.choice(
        [rng.choice(_INTEGERS), int(value) + rng.choice([-1, 1]), rng.randrange(210)]
    )
    limits = np.iinfo(field.type)
    return min(max(number, limits.min), limits.max)
