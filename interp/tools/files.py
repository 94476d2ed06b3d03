"""A user's files: read into memory, and written whole."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from interp.errors import InputError
from interp.formats.archive import append_zip, leaves_folder
from interp.formats.arrays import write_npy
from interp.formats.places import blaming
from interp.ir import Array

type PathLike = str | os.PathLike[str]


class File(NamedTuple):
    """A file's bytes, which can travel to where its path means nothing."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: PathLike) -> File:
        with blaming(path):
            return cls(os.fspath(path), Path(path).read_bytes())

    def lines(self) -> list[str]:
        try:
            return [line.decode("utf-8-sig") for line in self.content.splitlines()]
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text; save it as UTF-8") from None


def write_atomically(path: Path, content: bytes) -> None:
    """A file that is already there is either replaced whole or left as it was."""
    with (
        blaming(f"cannot write {path}"),
        tempfile.TemporaryDirectory(prefix=".interp-", dir=path.parent) as folder,
    ):
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        draft.replace(path)


def write_files(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    with blaming(f"cannot make {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in files:
        write_atomically(folder / name, content)


def write_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """The one array to a .npy file, or all of them to a .npz file."""
    if path.suffix == ".npy":
        [array] = arrays.values()
        return write_atomically(path, write_npy(array))
    # A zip takes a name for a path, so it cannot be trusted with every name that a model gives.
    names = [
        name if name.isprintable() and not leaves_folder(name) else f"output_{position}"
        for position, name in enumerate(arrays)
    ]
    members = {f"{name}.npy": write_npy(array) for name, array in zip(names, arrays.values())}
    return write_atomically(path, append_zip(b"", members))
