"""Tables of text, from spreadsheets and for them."""

import csv
import re
from collections.abc import Sequence

from interp.errors import InputError

LINES_OF_TITLE = 5  # within which a header is looked for


def split_rows(lines: Sequence[str]) -> list[list[str]]:
    """The cells of each row that has any. The delimiter is the one that most lines have."""
    delimiter = max("\t;,", key=lambda delimiter: sum(delimiter in line for line in lines))
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [[cell.strip(" \t\n\x1a") for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return [row for row in rows if any(row)]


def plain(name: str) -> str:
    """Without the differences that people ignore: case, and how words are joined."""
    return " ".join(re.sub(r"_|\b-\b", " ", name).casefold().split())


def column_named(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The position of the first of `names` that is there, in any case, and singular or plural."""
    cells = list(map(plain, header))
    for name in names:
        for spelling in (name, f"{name}s", f"{name}es") if name else (name,):
            if spelling in cells:
                return cells.index(spelling)
    return None


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads."""
    return f"'{cell}" if re.match(r"\s*[=+\-@]|[\t\r\n]", cell) else cell
