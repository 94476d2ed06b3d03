"""Results to files."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import click

from interp.cli.terminal import printable
from interp.formats.archive import append_zip, leaves_folder
from interp.formats.arrays import write_npy
from interp.ir import Array

OUTPUT_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


def write_outputs(path: Path, outputs: Mapping[str, Array]) -> None:
    """Write the one output to a .npy file, or all of them to a .npz file."""
    if path.suffix == ".npy":
        [array] = outputs.values()
        return write_atomically(path, write_npy(array))
    # A zip takes a name for a path, so it cannot be trusted with every name that a model gives.
    names = [
        name if name.isprintable() and not leaves_folder(name) else f"output_{position}"
        for position, name in enumerate(outputs)
    ]
    members = {f"{name}.npy": write_npy(array) for name, array in zip(names, outputs.values())}
    return write_atomically(path, append_zip(b"", members))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(printable(f"cannot make {folder}: {error.strerror}")) from None


def write_atomically(path: Path, content: bytes) -> None:
    """A file that is already there is either replaced whole or left as it was."""
    draft = path.parent / f".interp-{os.urandom(8).hex()}"
    try:
        with draft.open("xb") as stream:
            try:
                stream.write(content)
                stream.close()
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise click.ClickException(printable(f"cannot write {path}: {error.strerror}")) from None
