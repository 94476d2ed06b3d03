"""The samples of a data set, which are read a few at a time."""

from __future__ import annotations

import glob
import hashlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from interp.errors import InputError
from interp.formats.places import blaming
from interp.ir import Array
from interp.tools.files import PathLike


class Files:
    """In the order of their names. Paths are strings, since a million `Path`s would be bulky."""

    def __init__(self, root: str, names: list[str]) -> None:
        self.root = root
        self.names = sorted(names)
        digest, self.nbytes = hashlib.sha256(), 0
        for name in self.names:
            size, changed = _version(self.path(name))
            digest.update(ascii((name, size, changed)).encode())
            self.nbytes += size
        self.fingerprint = digest.hexdigest()

    def __len__(self) -> int:
        return len(self.names)

    def name(self, index: int) -> str:
        return self.names[index]

    def path(self, name: str) -> str:
        return os.path.join(self.root, name)  # noqa: PTH118

    def sources(self, indices: range) -> list[Any]:
        return [self.path(self.names[index]) for index in indices]


class Stack:
    """A .npy file with a sample at each index of its first axis."""

    def __init__(self, path: str) -> None:
        self._path = path
        array = self._mapped()
        self._count, self.nbytes = len(array), array.nbytes
        self.fingerprint = ascii((array.shape, array.dtype, _version(path)))

    def __len__(self) -> int:
        return self._count

    def name(self, index: int) -> str:
        return str(index)

    def sources(self, indices: range) -> list[Any]:
        # Mapped afresh each time, so that the pages that have been read are let go.
        return list(np.array(self._mapped()[indices.start : indices.stop]))

    def _mapped(self) -> Array:
        with blaming(self._path):
            try:
                array: Array = np.lib.format.open_memmap(self._path, "r")
            except ValueError as error:
                raise InputError(f"cannot read its array: {error}") from None
            if not array.ndim:
                raise InputError("it holds one number, and no stack of samples")
        return array


def open_data(data: PathLike, ignored: Collection[PathLike]) -> Files | Stack:
    """A folder, with its subfolders; a stacked .npy file; or a glob. Hidden files are left out."""
    path = os.fspath(data)
    found: Files | Stack
    if path.endswith(".npy") and Path(path).is_file():
        found = Stack(path)
    else:
        root = path if Path(path).is_dir() else ""
        pattern = "**" if root else glob.escape(path) if Path(path).exists() else path
        found = Files(root, list(_matches(pattern, root, ignored)))
    if not len(found):
        raise InputError(f"{path}: there are no samples")
    return found


def _matches(pattern: str, root: str, ignored: Collection[PathLike]) -> Iterator[str]:
    skipped = {Path(path).resolve() for path in ignored}
    skipped_names = {path.name for path in skipped}
    for name in glob.iglob(pattern, root_dir=root or None, recursive=True):  # noqa: PTH207
        path = Path(root, name)
        is_skipped = path.name in skipped_names and path.resolve() in skipped
        # A link that leads nowhere is kept, to be reported.
        if not is_skipped and (path.is_file() or not path.exists()):
            yield name


def _version(path: str) -> tuple[int, int]:
    try:
        status = Path(path).stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns
