"""Arrays from the command line's files, and results to files. Nothing is pickled or unpickled."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import click
import numpy as np

from interp.cli.terminal import printable
from interp.errors import InputError
from interp.formats.archive import append_zip, leaves_folder
from interp.ir import Array

_NUMPY_MAGICS = (np.lib.format.MAGIC_PREFIX, b"PK")


def read_inputs(
    arguments: Sequence[str], names: Sequence[str]
) -> tuple[list[Array], dict[str, Array]]:
    """The positional and the named inputs that arguments of the form FILE or NAME=FILE give."""
    positional: list[Array] = []
    named: dict[str, Array] = {}
    for argument in arguments:
        name, path = _split(argument, names)
        arrays = _read_arrays(path)
        if name is not None:
            if name not in arrays and len(arrays) != 1:
                raise InputError(f"{path} has no array {name!r}; its arrays are {list(arrays)}")
            arrays = {name: arrays[name] if name in arrays else next(iter(arrays.values()))}
        for key, array in arrays.items():
            is_unnamed = name is None and (len(arrays) == 1 or re.fullmatch(r"arr_\d+", key))
            if is_unnamed and key not in names:
                positional.append(array)
            elif named.setdefault(key, array) is not array:
                raise InputError(f"input {key!r} is given twice")
    return positional, named


def write_outputs(path: Path, outputs: Mapping[str, Array]) -> None:
    """Write the one output to a .npy file, or all of them to a .npz file."""
    if path.suffix == ".npy":
        [array] = outputs.values()
        return write_atomically(path, _npy_bytes(array))
    # A zip takes a name for a path, so it cannot be trusted with every name that a model gives.
    names = [
        name if name.isprintable() and not leaves_folder(name) else f"output_{position}"
        for position, name in enumerate(outputs)
    ]
    members = {f"{name}.npy": _npy_bytes(array) for name, array in zip(names, outputs.values())}
    return write_atomically(path, append_zip(b"", members))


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


def _split(argument: str, names: Sequence[str]) -> tuple[str | None, Path]:
    """Both a name and a path may hold an equals sign."""
    name = max((name for name in names if argument.startswith(f"{name}=")), key=len, default=None)
    if name is None and "=" in argument and not os.path.lexists(argument):
        raise InputError(f"{argument} is no file, and names none of the inputs {list(names)}")
    return name, Path(argument if name is None else argument[len(name) + 1 :])


def _read_arrays(path: Path) -> dict[str, Array]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not content.startswith(_NUMPY_MAGICS):
        raise InputError(f"{path}: not a .npy or .npz file; make one with numpy.save")
    try:
        loaded = np.load(io.BytesIO(content), allow_pickle=False)
        return {"arr_0": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # numpy lets through whatever zipfile, zlib and tokenize raise
        raise InputError(f"{path}: cannot read its arrays: {error}") from None


def _npy_bytes(array: Array) -> bytes:
    if array.dtype.hasobject:
        array = array.astype(bytes)
    elif array.dtype.type.__module__ == "ml_dtypes":
        array = array.astype(np.float32)  # the format has no name for bfloat16 and its kin
    stream = io.BytesIO()
    np.save(stream, array, allow_pickle=False)
    return stream.getvalue()
