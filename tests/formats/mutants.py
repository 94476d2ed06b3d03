"""Damaged copies of model files."""

import contextlib
import copy
import re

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


def json_mutant(document, rng):
    """A copy in which a value or two are changed, dropped, doubled or taken from elsewhere."""
    document = copy.deepcopy(document)
    by_path = {}
    for container, key, path in _places(document, ()):
        by_path.setdefault(path[-2:], []).append((container, key))
    kinds = list(by_path.values())
    for places in rng.sample(kinds, rng.choice([1, 1, 2])):
        container, key = rng.choice(places)
        donor, donor_key = rng.choice(rng.choice([places] * 4 + [rng.choice(kinds)]))
        with contextlib.suppress(LookupError):  # an earlier change may have removed it
            _change(container, key, copy.deepcopy(donor[donor_key]), rng)
    return document


def _places(value, path):
    """Each with the names that lead to it."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            inner = (*path, key if isinstance(key, str) else "item")
            yield value, key, inner
            yield from _places(value[key], inner)


def _change(container, key, similar, rng):
    value, roll = container[key], rng.random()
    if roll < 0.1:
        del container[key]
    elif roll < 0.2:
        container[key] = rng.choice([None, "", "x", [], {}, True, -1, 2**70, *_FLOATS])
    elif roll < 0.4 and isinstance(container, list):
        container.insert(key, similar)
    elif roll < 0.8 and re.fullmatch(r"-?\d+", str(value)):  # protobuf quotes its integers
        container[key] = rng.choice(_INTEGERS)
    else:
        container[key] = rng.choice(_FLOATS) if isinstance(value, float) else similar
