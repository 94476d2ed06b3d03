"""Print for people and for programs. Text from a model must pass through here."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import click

from interp.ir.description import jsonable


def printable(text: str) -> str:
    """The text with everything escaped that a terminal might act on, line breaks included."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def echo_json(document: Any) -> None:
    click.echo(json.dumps(jsonable(document), allow_nan=False))


def echo_heading(text: str) -> None:
    click.secho(printable(text), bold=True)


def echo_table(rows: Sequence[Sequence[object]], right_aligned: Collection[int] = ()) -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        padded = (
            cell.rjust(width) if column in right_aligned else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths))
        )
        click.echo(f"  {'  '.join(padded)}".rstrip())


def echo_written(path: object, nbytes: int) -> None:
    click.echo(printable(f"wrote {path} ({nbytes:,} bytes)"))


def echo_warning(text: str) -> None:
    click.echo(f"Warning: {printable(text)}", err=True)
