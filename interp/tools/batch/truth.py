"""Each sample's true class, from a file or from the names of folders."""

import functools
import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import NamedTuple

from interp.errors import InputError
from interp.formats.arrays import array_for, read_arrays
from interp.formats.places import blaming
from interp.tools.answers import Meaning
from interp.tools.batch.data import Files, Part
from interp.tools.files import File, PathLike
from interp.tools.sheets import LINES_OF_TITLE, column_named, plain, split_rows

FOLDERS = "folders"
_CLASS_HEADERS = ("truth", "label", "class", "category", "target")
_SAMPLE_HEADERS = ("sample", "file", "filename", "file name", "path", "image")


class Truth(NamedTuple):
    text: str
    classes: frozenset[int]
    """Several classes may have one name."""


def read_truths(source: PathLike, data: Part, scores: Meaning) -> list[Truth]:
    resolve = _resolver(scores)
    if source == FOLDERS:
        if not isinstance(data, Files):
            raise InputError("a stacked array has no folders; give --truth a file")
        return [resolve(Path(data.path(name)).absolute().parent.name) for name in data.names]
    file = File.read(source)
    with blaming(source):
        if os.fspath(source).endswith(".npy"):
            texts = list(map(str, array_for("truth", read_arrays(file.content)).ravel().tolist()))
        else:
            texts = _by_name(file.lines(), data) or _in_order(file.lines(), len(data))
        if len(texts) != len(data):
            raise InputError(f"it has {len(texts)} labels for {len(data)} samples")
        return list(map(resolve, texts))


def _resolver(scores: Meaning) -> Callable[[str], Truth]:
    """A class goes by its label, by any part of that between commas, or by its number."""
    wholes, parts = defaultdict(set), defaultdict(set)
    for index, label in enumerate(scores.labels):
        wholes[plain(label)].add(index)
        for part in label.split(","):
            parts[plain(part)].add(index)

    @functools.cache
    def resolve(text: str) -> Truth:
        classes = wholes.get(plain(text)) or parts.get(plain(text))
        number = text.removesuffix(".0")
        if not classes and number.isdecimal() and int(number) < (scores.classes or 0):
            classes = {int(number)}
        if not classes:
            advice = "" if scores.labels else "; give --labels"
            raise InputError(f"{text!r} is neither a class's label nor its number{advice}")
        return Truth(text, frozenset(classes))

    return resolve


def _by_name(lines: list[str], data: Part) -> list[str] | None:
    """From rows of a sample's name and its class. None if no row names a sample."""
    rows = [row if len(row) > 1 else row[0].rsplit(maxsplit=1) for row in split_rows(lines)]
    sample, label = _columns(rows)
    given: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        if len(row) > max(sample, label):
            given[row[sample].replace("\\", "/")].add(row[label])
    found = [_lookup(given, data.name(index)) for index in range(len(data))]
    if not any(found):
        return None
    for index, texts in enumerate(found):
        if len(texts) != 1:
            raise InputError(f"it gives {data.name(index)!r} {len(texts)} labels, and not one")
    return [min(texts) for texts in found]


def _columns(rows: list[list[str]]) -> tuple[int, int]:
    """Those of the samples' names and of the classes: the first two, unless a header says more."""
    for header in rows[:LINES_OF_TITLE]:
        if len(header) > 1 and (label := column_named(header, _CLASS_HEADERS)) is not None:
            sample = column_named(header, _SAMPLE_HEADERS)
            return (int(label == 0) if sample is None else sample), label
    return 0, 1


def _lookup(given: dict[str, set[str]], name: str) -> set[str]:
    """By the path, or the longest end of it that is there, with or without its suffix."""
    path = PurePath(name)
    ends = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
    keys = (key for end in ends for key in (end, end.removesuffix(path.suffix)))
    return next((given[key] for key in keys if key in given), set())


def _in_order(lines: list[str], count: int) -> list[str]:
    texts = list(filter(None, (line.strip(' \t,;"') for line in lines)))
    header = column_named(texts[:LINES_OF_TITLE], _CLASS_HEADERS)
    return texts if header is None or len(texts) == count else texts[header + 1 :]
