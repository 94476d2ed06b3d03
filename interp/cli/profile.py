"""`interp profile`."""

import json
from dataclasses import asdict
from pathlib import Path

import click

from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, OutputFile, json_option, model_options, runs_option
from interp.cli.terminal import echo_heading, echo_json, echo_table
from interp.tools import profile as tool
from interp.tools.files import write_atomically
from interp.tools.units import duration

_MOST_ORIGINS = 6


@click.command(short_help="Time each operation, as it runs in a normal run.")
@model_options
@input_options
@runs_option
@click.option("--sort", "slowest_first", is_flag=True, help="List the slowest first.")
@click.option("--perfetto", type=OutputFile(), help="Save one run as a JSON trace for Perfetto.")
@json_option
def profile(
    choice: ModelChoice,
    inputs: InputChoice,
    runs: int | None,
    slowest_first: bool,
    perfetto: Path | None,
    as_json: bool,
) -> None:
    """Show each operation's time, MACs and arena use, and the operators that it was fused from.

    INPUT is as for `interp run`, and is made up if there is none.

    \b
    Examples:
      interp profile examples/digits.tflite
      interp profile examples/digits.tflite examples/digit.png --sort --perfetto trace.json
    """
    runner = choice.runner()
    result = tool.profile(runner, *inputs.sample(runner), runs=runs)
    if perfetto:
        write_atomically(perfetto, json.dumps(result.perfetto()).encode())
    rows = sorted(result.rows, key=lambda row: -row.seconds) if slowest_first else result.rows
    if as_json:
        operations = [asdict(row) | {"gmacs_per_second": row.gmacs_per_second} for row in rows]
        totals = "seconds", "operation_seconds", "runs", "macs", "arena_bytes"
        echo_json({name: getattr(result, name) for name in totals} | {"operations": operations})
        return
    echo_heading("Operations")
    header = "operation", "backend", "µs", "%", "MACs", "GMAC/s", "arena", "output", "fused from"
    cells = [_cells(row, result, runner.graph.name) for row in rows]
    echo_table([header, *cells], right_aligned=range(2, 7))
    echo_heading(f"Medians of {result.runs} runs")
    echo_table(
        [
            ("operations", duration(result.operation_seconds)),
            ("whole call", duration(result.seconds)),
            ("MACs", f"{result.macs:,}"),
            ("arena high-water mark", f"{result.arena_bytes:,} bytes"),
        ],
        right_aligned={1},
    )


def _cells(row: tool.Row, result: tool.Profile, entry_graph: str) -> tuple[str, ...]:
    origins = [] if row.origins == [row.name] else row.origins
    if len(origins) > _MOST_ORIGINS:
        origins = [*origins[: _MOST_ORIGINS - 1], f"{len(origins) - _MOST_ORIGINS + 1} more"]
    return (
        row.name,
        row.backend,
        f"{row.seconds * 1e6:,.2f}",
        f"{100 * row.seconds / (result.operation_seconds or 1):.1f}",
        f"{row.macs:,}" if row.macs else "",
        f"{row.gmacs_per_second:.1f}" if row.macs else "",
        f"{row.arena_bytes:,}" if row.arena_bytes else "",
        row.output,
        ", ".join(origins) + ("" if row.graph == entry_graph else f" (in {row.graph})"),
    )
