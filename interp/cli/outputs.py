"""A run's results as `interp run` shows them."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from interp.cli.ports import describe_port, quantization_note
from interp.cli.terminal import echo_heading, echo_table
from interp.ir import Array
from interp.runtime.inputs import dequantized
from interp.runtime.ports import Port
from interp.tools.values import TOP_COUNT, top_indices

if TYPE_CHECKING:
    from interp.tools.predict import Answer

_MAX_SHOWN = 64


def describe_outputs(ports: Sequence[Port], outputs: Mapping[str, Array]) -> list[dict[str, Any]]:
    return [
        describe_port(_as_returned(port, outputs[port.name])) | {"values": outputs[port.name]}
        for port in ports
    ]


def echo_outputs(
    ports: Sequence[Port], outputs: Mapping[str, Array], answers: Sequence[Answer]
) -> None:
    """An output that an answer explains is shown as that answer, and any other as values."""
    explained = {port.name for answer in answers for port in answer.meaning.ports}
    for port in ports:
        array = outputs[port.name]
        own = [answer for answer in answers if answer.meaning.ports[0] is port]
        if own or port.name not in explained:
            returned = _as_returned(port, array)
            echo_heading(f"{port.name}: {returned}  {quantization_note(returned)}".rstrip())
            _echo_answers(own) if own else _echo_values(returned, array)


def _as_returned(port: Port, array: Array) -> Port:
    """A run fixes the shape, and dequantising changes the type."""
    quantization = port.quantization if array.dtype == port.dtype else None
    return Port(port.name, array.shape, array.dtype, quantization, array.shape)


def _echo_answers(answers: Sequence[Answer]) -> None:
    rows = [{"#": answer.sample} | item._asdict() for answer in answers for item in answer.items]
    if not rows:
        return click.echo("  nothing found")
    # A label may be long, so it goes last.
    names = sorted(rows[0], key=lambda name: name == "label")
    columns = [name for name in names if any(row[name] not in (None, "") for row in rows)]
    cells = [[_cell(row[name]) for name in columns] for row in rows]
    numeric = [position for position, name in enumerate(columns) if name != "label"]
    return echo_table([columns, *cells], right_aligned=numeric)


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return value
    return f"{value:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.1e}"


def _echo_values(port: Port, array: Array) -> None:
    real = dequantized(array, port)
    holds_scores = real.dtype.kind == "f" and array.size > TOP_COUNT and array.size in array.shape
    if array.size <= _MAX_SHOWN or not holds_scores:
        text = np.array2string(array, threshold=_MAX_SHOWN, edgeitems=3 if array.ndim < 3 else 1)
        click.echo(textwrap.indent(text, "  "))
    if holds_scores:
        scores = real.ravel()
        rows = ((index, f"{scores[index]:.6g}") for index in top_indices(scores, TOP_COUNT))
        echo_table([("id", "score"), *rows], right_aligned={0})
