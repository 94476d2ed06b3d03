"""`interp inspect`."""

from collections import Counter
from typing import Any

import click

from interp.api import Model, Runner
from interp.cli.options import ModelChoice, json_option, model_options
from interp.cli.ports import describe_port, quantization_note
from interp.cli.terminal import echo_heading, echo_json, echo_table
from interp.ir.description import describe_operation
from interp.ir.tensor import describe_type
from interp.ir.text import format_module
from interp.ops.registry import operator_of
from interp.runtime.observing.summary import OperationSummary, Summary


@click.command(short_help="Show a model's inputs, outputs, operations, MACs and arena size.")
@model_options
@click.option("--ir", "as_text", is_flag=True, help="Print every graph in the IR's text form.")
@json_option
def inspect(choice: ModelChoice, as_text: bool, as_json: bool) -> None:
    """Show MODEL as it will run: after the passes, and for the input shapes that it stores.

    \b
    Examples:
      interp inspect examples/digits.tflite
      interp inspect examples/digits.tflite --no-optimize --json
    """
    if as_text and as_json:
        raise click.UsageError("give --ir or --json, not both")
    model = choice.load()
    runner = model.signature(choice.signature)
    if as_text:
        click.echo(format_module(model.module), nl=False)
    elif as_json:
        echo_json(_document(model, runner))
    else:
        _echo_report(model, runner)


def _document(model: Model, runner: Runner) -> dict[str, Any]:
    summary = runner.summary()
    return {
        "description": model.module.description,
        "signatures": model.signatures,
        "metadata": list(model.module.metadata),
        "attachments": list(model.module.attachments),
        "inputs": [describe_port(port) for port in runner.inputs],
        "outputs": [describe_port(port) for port in runner.outputs],
        "operations": [
            describe_operation(entry.operation, operator_of(entry.operation).roles)
            | {"backend": entry.backend, "macs": entry.macs}
            for entry in summary.operations
        ],
        "macs": summary.macs,
        "arena_bytes": summary.arena_bytes,
    }


def _echo_report(model: Model, runner: Runner) -> None:
    summary = runner.summary()
    for heading, ports in ("Inputs", runner.inputs), ("Outputs", runner.outputs):
        echo_heading(heading)
        echo_table([(port.name, port, quantization_note(port)) for port in ports])
    echo_heading("Operations")
    header = "#", "type", "backend", "MACs", "outputs"
    echo_table([header, *map(_operation_row, summary.operations)], right_aligned={0, 3})
    echo_heading("Model")
    echo_table([(label, value) for label, value in _facts(model, summary).items() if value])


def _operation_row(entry: OperationSummary) -> tuple[object, ...]:
    operation = entry.operation
    index = (operation.origins[-1] if operation.origins else operation).index
    outputs = ", ".join(describe_type(x.dtype, x.shape_signature) for x in operation.outputs)
    macs = f"{entry.macs:,}" if entry.macs else ""
    return "" if index is None else index, operation.kind, entry.backend, macs, outputs


def _facts(model: Model, summary: Summary) -> dict[str, str]:
    backends = Counter(entry.backend for entry in summary.operations)
    return {
        "operations": ", ".join(f"{count} {backend}" for backend, count in backends.items()),
        "MACs": f"{summary.macs:,}",
        "arena": f"{summary.arena_bytes:,} bytes",
        "signatures": ", ".join(model.signatures),
        "metadata": ", ".join(model.module.metadata),
        "attachments": ", ".join(model.module.attachments),
        "description": model.module.description,
    }
