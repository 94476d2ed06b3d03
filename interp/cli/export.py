"""`interp export`."""

from pathlib import Path

import click

from interp.cli.options import folder_option, json_option, no_optimize_option, signature_option
from interp.cli.terminal import echo_json, echo_table, printable
from interp.codegen.export.devices import DEVICES
from interp.tools.export import export_model
from interp.tools.export.sources import wasm_link_command
from interp.tools.files import write_files


@click.command(short_help="Compile a model to a C library for another machine.")
@click.argument("model")
@click.option("--target", required=True, type=click.Choice(list(DEVICES)), help="The machine.")
@folder_option("-o", "--output", required=True, help="The folder to write to.")
@click.option(
    "--name",
    metavar="NAME",
    default="model",
    show_default=True,
    help="Names the files and symbols.",
)
@signature_option
@no_optimize_option
@click.option(
    "--max-ram",
    type=click.IntRange(min=0),
    metavar="BYTES",
    help="Fail, and write nothing, if the model needs more.",
)
@json_option
def export(
    model: str,
    target: str,
    output: Path,
    name: str,
    signature: str | None,
    no_optimize: bool,
    max_ram: int | None,
    as_json: bool,
) -> None:
    """Compile MODEL, with its weights, to an object file with a C header and an example program.

    The result needs no interpreter and no heap. Integer models give the same bits as here.

    \b
    Example:
      interp export examples/digits.tflite --target cortex-m4 -o build
    """
    result = export_model(model, target, name, signature, max_ram, not no_optimize)
    write_files(output, result.files.items())
    sizes = {
        "arena": result.arena_bytes,
        "stack": result.stack_bytes,
        "RAM": result.ram_bytes if result.stack_bytes else None,
        "flash": result.flash_bytes,
        "object": len(result.files[f"{name}.o"]),
    }
    if as_json:
        facts = {"target": target, "files": list(result.files), "macs": result.macs}
        echo_json(facts | {f"{what.lower()}_bytes": size for what, size in sizes.items()})
        return
    click.echo(printable(f"wrote {', '.join(result.files)} to {output}"))
    rows = [(what, f"{size:,} bytes") for what, size in sizes.items() if size is not None]
    echo_table(rows, right_aligned={1})
    if target == "wasm32":
        click.echo(f"link with: {wasm_link_command(name)}")
