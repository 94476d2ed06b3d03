"""Export a model as a C library for another machine."""

import re
from dataclasses import dataclass

from interp import api
from interp.codegen.export.devices import DEVICES
from interp.codegen.export.library import build_library
from interp.errors import InputError, UnsupportedError
from interp.tools.export.layout import lay_out
from interp.tools.export.sources import Sources

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Export:
    files: dict[str, bytes]
    macs: int
    arena_bytes: int
    stack_bytes: int | None
    """The most that a call takes. Like the flash, it is measured for microcontrollers alone."""
    flash_bytes: int | None

    @property
    def ram_bytes(self) -> int:
        return self.arena_bytes + (self.stack_bytes or 0)


def export_model(
    source: api.Source,
    device: str,
    name: str = "model",
    signature: str | None = None,
    max_ram: int | None = None,
    optimize: bool = True,
) -> Export:
    """Compile a model for one of `DEVICES`. `name` starts each symbol, and names the files."""
    if device not in DEVICES:
        raise InputError(f"there is no target {device!r}; the targets are {list(DEVICES)}")
    if not _IDENTIFIER.fullmatch(name):
        raise InputError(f"the name must be a C identifier that starts with a letter, not {name!r}")
    runner = api.load(source, backend="reference", optimize=optimize).signature(signature)
    layout = lay_out(runner.graph, DEVICES[device])
    _check_ram(layout.arena_bytes, "its arena alone", max_ram)
    content, flash, stack = build_library(name, layout.contents, DEVICES[device])
    texts = Sources(name, device, layout, runner.inputs, runner.outputs, stack).files()
    files = {f"{name}.o": content} | {file: text.encode() for file, text in texts.items()}
    export = Export(files, layout.macs, layout.arena_bytes, stack, flash)
    _check_ram(export.ram_bytes, "its arena and stack", max_ram)
    return export


def _check_ram(needed: int, purpose: str, limit: int | None) -> None:
    if limit is not None and needed > limit:
        raise UnsupportedError(
            f"the model needs {needed:,} bytes of RAM for {purpose}, and the limit is {limit:,}"
        )
