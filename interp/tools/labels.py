"""Label files: a name on each line, a number and a name, or a table with a header."""

import itertools
import re
from collections.abc import Sequence

from interp.errors import InputError, SetupError
from interp.formats.places import blaming
from interp.tools.files import File, PathLike
from interp.tools.sheets import LINES_OF_TITLE, column_named, split_rows

_NUMBERED = re.compile(r'"?(\d{1,6})"?(?:\s*[,;\t:]\s*|\s+)(\S.*)')
_NAME_HEADERS = ("display name", "class name", "label name", "name", "label", "class", "category")
_NUMBER_HEADERS = ("index", "id", "class id", "label id", "class index", "number", "")
_NO_CLASS = re.compile(r"(?i)_*(background|dummy)_*|\?\?\?")


def read_labels(path: PathLike, count: int | None = None) -> list[str]:
    """The label of each class. A list that does not match their `count` would mislabel them."""
    file = File.read(path)
    with blaming(path):
        lines = [line.strip().rstrip(",;\t\x1a").strip() for line in file.lines()]
        if not any(lines):
            raise InputError("it holds no labels")
        labels = _tabulated(file.lines(), count) or _numbered(lines, count) or _listed(lines, count)
        return [" ".join(label.split()) for label in labels]


def _tabulated(lines: list[str], count: int | None) -> list[str] | None:
    """None unless a header names a column of labels, and one of numbers."""
    rows = split_rows(lines)
    for position, header in enumerate(rows[:LINES_OF_TITLE]):
        name, number = column_named(header, _NAME_HEADERS), column_named(header, _NUMBER_HEADERS)
        if name is not None and number is not None and (header[number] or number == 0):
            names = {}
            for row in rows[position + 1 :]:
                index = re.fullmatch(r"(\d{1,6})([.,]0+)?", "".join(row[number : number + 1]))
                if not index or int(index[1]) in names or name >= len(row):
                    raise InputError(f"the row {row} needs a number of its own, and a name")
                names[int(index[1])] = row[name]
            return _by_number(names, count)
    return None


def _numbered(lines: list[str], count: int | None) -> list[str] | None:
    """None unless every line from the first numbered one on has a number of its own."""
    rows = list(filter(None, lines))
    matches = list(itertools.dropwhile(lambda match: not match, map(_NUMBERED.fullmatch, rows)))
    names = {int(match[1]): _unquoted(match[2]) for match in matches if match}
    # Names such as "10 cents" and "20 cents" do not count from the start.
    if len(names) != len(matches) or 2 * len(names) < len(rows) or min(names) > 1:
        return None
    return _by_number(names, count)


def _by_number(names: dict[int, str], count: int | None) -> list[str]:
    if not names:
        raise InputError("it holds no labels")
    if count is not None and max(names) >= count:
        raise SetupError(
            f"it numbers its labels {min(names)} to {max(names)}, and the model's classes are 0 "
            f"to {count - 1}"
        )
    return [names.get(index, "") for index in range(count or max(names) + 1)]


def _listed(lines: list[str], count: int | None) -> list[str]:
    """A blank line may set a title or a note apart, or stand for a class without a name."""
    lines = list(map(_unquoted, lines))
    blocks = [list(block) for filled, block in itertools.groupby(lines, bool) if filled]
    names = [name for block in blocks for name in block]
    if count is None:
        if len(blocks) > 1:
            raise SetupError("blank lines leave its labels' numbers in doubt; number the lines")
        return list(_readings(names)[0])
    with_gaps = "\n".join(lines).strip("\n").split("\n")
    for candidate in (*blocks, names, with_gaps):
        for labels in _readings(candidate):
            if len(labels) == count:
                return list(labels)
    hint = f"; delete {names[0]!r} if it is a title" if len(names) > count else ""
    raise SetupError(f"it has {len(names)} labels, and the model has {count} classes{hint}")


def _readings(names: Sequence[str]) -> list[Sequence[str]]:
    """From below a header, as they are, and without a background class that the model lacks."""
    header = column_named(names[:LINES_OF_TITLE], _NAME_HEADERS)
    found = [names] if header is None else [names[header + 1 :], names]
    return found + [each[1:] for each in found if each and _NO_CLASS.fullmatch(each[0])]


def _unquoted(line: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', line)
    return quoted[1].replace('""', '"').strip() if quoted else line
