"""Which of a table's columns an input takes, and in what order."""

import re
from collections.abc import Sequence

from interp.errors import InputError, SetupError
from interp.tools.sheets import plain

ALL = "all"
_NAMES_SHOWN = 6


def choose_columns(
    headers: Sequence[Sequence[str]], usable: list[int], wanted: Sequence[str]
) -> list[int]:
    """The positions of the columns to read.

    Args:
        headers: Each line above the numbers that has a cell for every column.
        usable: The positions of the columns that are not all words.
        wanted: The names of the input's values, if the user or the model gives them.
    """
    if list(wanted) == [ALL]:
        return usable
    if wanted:
        if not headers:
            raise InputError("it has no header in which to find the names of --columns")
        names = set(map(plain, wanted))
        header = max(headers, key=lambda header: len(names.intersection(map(plain, header))))
        return [_position(header, name) for name in wanted]
    for header in headers:
        if _is_shuffled(given := [header[position] for position in usable]):
            raise SetupError(
                f"its columns ({_listed(given)}) are numbered out of order; give --columns "
                f"NAME,NAME... in the model's order, or --columns {ALL} if the file has that order"
            )
    return usable


def _position(header: Sequence[str], name: str) -> int:
    positions = [position for position, cell in enumerate(header) if plain(cell) == plain(name)]
    if len(positions) != 1:
        count = len(positions) or "no"
        raise InputError(f"it has {count} columns named {name!r}; its header is {_listed(header)}")
    return positions[0]


def _is_shuffled(names: Sequence[str]) -> bool:
    """Names such as x1, x2 and x3 show their own order. A countdown, as of lags, is one too."""
    stems = {re.sub(r"\d+", "#", plain(name)) for name in names}
    numbers = [tuple(map(int, re.findall(r"\d{1,9}", name))) for name in names]
    return len(stems) == 1 and numbers not in (sorted(numbers), sorted(numbers, reverse=True))


def _listed(names: Sequence[str]) -> str:
    more = "..." if len(names) > _NAMES_SHOWN else ""
    return ", ".join(repr(name[:40]) for name in names[:_NAMES_SHOWN]) + more
