"""Tables of numbers, as people type them and spreadsheets save them.

The text is read with each delimiter and decimal mark that could apply. If two readings suit the
input and disagree, the file is ambiguous.
"""

import csv
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from interp.errors import InputError, SetupError
from interp.ir import Array

type Line = tuple[int, str]
type Choose = Callable[[list[list[str]], list[int]], list[int]]
"""From the headers and the positions of the columns that are not words, to those to read."""

_SPECIAL = r"(?i:nan|inf|infinity)"
_NUMBERS = {
    decimal: re.compile(
        rf"[-+]?({_SPECIAL}|((\d+|[1-9]\d{{0,2}}([{grouping} ']\d{{3}})+)([{decimal}]\d*)?"
        rf"{bare_fraction})([eE][-+]?\d+)?)",
        re.ASCII,
    )
    for decimal, grouping, bare_fraction in ((".", ",", r"|\.\d+"), (",", ".", ""))
}
_MISSING = re.compile(r"(?i)#?n/?a|null|none|#[a-z/0]+[!?]")
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")


class _Style(NamedTuple):
    delimiter: str
    decimal: str

    def cells(self, line: str) -> list[str]:
        """Spreadsheets pad short rows, and some writers end each row with a delimiter."""
        line = line.rstrip(f"{self.delimiter} ")
        if self.delimiter == " ":
            return [cell.strip('"') for cell in line.split()]
        try:
            [cells] = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        except csv.Error:
            return [line]
        return [cell.strip() for cell in cells]

    def heads(self, cells: list[str], width: int) -> bool:
        """A header may also name empty columns at the end. Any title has many spaces, though."""
        return len(cells) == width if self.delimiter == " " else len(cells) >= width

    def number(self, cell: str) -> float | None:
        if not _NUMBERS[self.decimal].fullmatch(cell):
            return None
        return float(re.sub(rf"[^-+\w{self.decimal}]", "", cell).replace(",", "."))


def read_numbers(
    lines: list[str], decimal: str | None, choose: Choose, arrange: Callable[[Array], Array]
) -> Array:
    """`arrange` gives a table of float64 the input's shape, or raises an `InputError`."""
    headings, body = _split(lines)
    readings: dict[bytes, Array] = {}
    errors = []
    header = headings[-1][1] if headings else ""
    for style in _styles("\n".join(line for _, line in body), header, decimal):
        try:
            values = arrange(_table(headings, body, style, choose))
            readings.setdefault(values.tobytes(), values)
        except SetupError:
            raise
        except InputError as error:
            errors.append(error)
    if len(readings) > 1:
        number, line = next((row for row in body if re.search(r"[.,]", row[1])), body[0])
        raise SetupError(
            f"line {number} ({line[:40]!r}) can be read in two ways; give the decimal mark, as "
            "--decimal . or --decimal ,"
        )
    if not readings:
        start = body[0][0]
        note = f" (lines 1 to {start - 1} are taken for a heading)" if start > 2 else ""
        raise InputError(f"{errors[0]}{note}")
    return next(iter(readings.values()))


def _split(lines: list[str]) -> tuple[list[Line], list[Line]]:
    """Any titles and headers, and the lines after them, without empty rows and comments."""
    rows = [
        (number, line.translate(_TYPOGRAPHY))
        for number, line in enumerate(lines, 1)
        if re.search(r'[^\s,;"\x1a]', line) and not re.match(r"\s*#(\s|$)", line)
    ]
    for position, (_, line) in enumerate(rows):
        if not _is_heading(line):
            return rows[:position], rows[position:]
    raise InputError("it holds no numbers")


def _is_heading(line: str) -> bool:
    """A row with one value in it is data, so that a slip in it is reported and not skipped."""
    cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line)]
    return not any(map(_is_value, (*cells, line.split()[0]))) and _is_word(line)


def _is_value(cell: str) -> bool:
    return bool(_NUMBERS["."].fullmatch(cell) or _MISSING.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return bool(re.match(r"\D*[^\W\d]", cell)) and not _is_value(cell)


def _styles(text: str, header: str, decimal: str | None) -> Iterator[_Style]:
    """The likeliest first."""
    delimiters = [delimiter for delimiter in ";\t|" if delimiter in text][:1]
    if delimiters:
        has_decimal_commas = delimiters == [";"] or "," in text
        styles = [_Style(delimiters[0], mark) for mark in (",." if has_decimal_commas else ".")]
        styles.sort(key=lambda style: style.decimal not in text)
    else:
        styles = [_Style(",", "."), _Style(" ", ".")]
        if "," in text or decimal == ",":
            commas_part_cells = "," in header.rstrip(",") and not decimal
            styles += [_Style(",", ",")] * ('"' in text)
            styles += [] if commas_part_cells else [_Style(" ", ",")]
    return (style for style in styles if decimal in (None, style.decimal))


def _table(headings: list[Line], body: list[Line], style: _Style, choose: Choose) -> Array:
    """One long row if the rows differ in length, as when values are wrapped at a margin."""
    rows = {number: style.cells(line) for number, line in body}
    width = max(map(len, rows.values()))
    headers = [cells for _, line in headings if style.heads(cells := style.cells(line), width)]
    # Words all the way down a column name or annotate the samples.
    columns = enumerate(zip(*rows.values())) if len(rows) > 1 else ()
    worded = {position for position, column in columns if all(map(_is_word, column))}
    chosen = choose(headers, [position for position in range(width) if position not in worded])
    table = []
    for line, row in rows.items():
        # Below a header, a short row has lost its last cells.
        cells = row + [""] * (max(map(len, headers), default=0) - len(row))
        table.append([_number(cells[at], style, line) for at in chosen if at < len(cells)])
    if len(set(map(len, table))) > 1:
        table = [[value for row in table for value in row]]
    return np.array(table)


def _number(cell: str, style: _Style, line: int) -> float:
    value = style.number(cell)
    if value is None:
        cause = f"{cell[:40]!r} is not a number" if cell else "a cell is empty"
        mark = " with a decimal comma" if style.decimal == "," and "." in cell else ""
        raise InputError(f"line {line}: {cause}{mark}")
    return value
