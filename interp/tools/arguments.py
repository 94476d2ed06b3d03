"""Which input each of a user's files, and each array in a .npz file, is meant for."""

import re
from collections.abc import Iterable, Sequence

from interp.errors import InputError
from interp.formats.arrays import array_for
from interp.ir import Array


def split_argument(argument: str, names: Sequence[str]) -> tuple[str | None, str]:
    """Of FILE or NAME=FILE. Both a name and a path may hold an equals sign."""
    name = max((name for name in names if argument.startswith(f"{name}=")), key=len, default=None)
    return name, argument if name is None else argument[len(name) + 1 :]


def arrays_by_input(
    name: str | None, arrays: dict[str, Array], names: Sequence[str]
) -> list[tuple[str | None, Array]]:
    """Each with the name of its input, or None for the next one. `name` picks one array alone."""
    if name is not None:
        return [(name, array_for(name, arrays))]

    def is_unnamed(key: str) -> bool:
        return key not in names and (len(arrays) == 1 or bool(re.fullmatch(r"arr_\d+", key)))

    return [(None if is_unnamed(key) else key, array) for key, array in arrays.items()]


def positional_and_named[Source](
    sources: Iterable[tuple[str | None, Source]],
) -> tuple[list[Source], dict[str, Source]]:
    positional: list[Source] = []
    named: dict[str, Source] = {}
    for name, source in sources:
        if name is None:
            positional.append(source)
        elif named.setdefault(name, source) is not source:
            raise InputError(f"input {name!r} is given twice")
    return positional, named
