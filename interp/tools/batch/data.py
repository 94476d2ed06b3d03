"""The samples of a data set, which are read a few at a time."""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from interp.errors import InputError
from interp.formats.arrays import read_arrays
from interp.formats.places import blaming
from interp.ir import Array
from interp.runtime.inputs import in_port_order
from interp.tools.arguments import arrays_by_input, positional_and_named, split_argument
from interp.tools.files import File, PathLike
from interp.tools.media.reader import TEXT_SUFFIXES, Reader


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
    """An array with a sample at each index of its first axis."""

    def __init__(self, path: str, load: Callable[[], Array]) -> None:
        self.path, self._load = path, load
        array = load()
        if not array.ndim:
            raise InputError(f"{path}: it holds one number, and no stack of samples")
        self._count, self.nbytes = len(array), array.nbytes
        self.fingerprint = ascii((array.shape, array.dtype, _version(path)))

    def __len__(self) -> int:
        return self._count

    def name(self, index: int) -> str:
        return str(index)

    def sources(self, indices: range) -> list[Any]:
        return list(np.array(self._load()[indices.start : indices.stop]))


type Part = Files | Stack


class DataSet:
    """A part for each input. One that has a single sample goes with every sample of the others."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = parts
        count = max(map(len, parts), default=0)
        if not count:
            raise InputError("there are no samples")
        if {*map(len, parts)} - {1, count}:
            raise InputError(f"the inputs have {list(map(len, parts))} samples")
        folders = [part for part in parts if isinstance(part, Files) and len(part) == count]
        for names in zip(*(folder.names for folder in folders)) if folders[1:] else ():
            if len({PurePath(name).stem for name in names}) > 1:
                raise InputError(f"files pair up by their names, and these differ: {names}")
        self.leader = folders[0] if folders else max(parts, key=len)
        """The part that names the samples."""
        self.sample_bytes = sum(part.nbytes // len(part) for part in parts)

    def __len__(self) -> int:
        return len(self.leader)

    def sources(self, indices: range) -> list[tuple[Any, ...]]:
        """For each sample, a path or an array for each input."""
        columns = [
            part.sources(indices) if len(part) > 1 else part.sources(range(1)) * len(indices)
            for part in self.parts
        ]
        return list(zip(*columns))


def open_data(arguments: Sequence[str], reader: Reader, ignored: Collection[PathLike]) -> DataSet:
    """Each argument is DATA or NAME=DATA, unless a shell has made many of one glob."""
    names = [port.name for port in reader.ports]
    if len(names) == 1 < len(arguments) and all(Path(each).is_file() for each in arguments):
        files = (name for each in arguments for name in _matches(glob.escape(each), "", ignored))
        return DataSet([Files("", list(files))])
    parts = (
        part for each in arguments for part in _parts(*split_argument(each, names), names, ignored)
    )
    ordered = in_port_order(reader.ports, *positional_and_named(parts))
    return DataSet([_rows_of(part, reader, position) for position, part in enumerate(ordered)])


def _parts(
    name: str | None, path: str, names: Sequence[str], ignored: Collection[PathLike]
) -> list[tuple[str | None, Part]]:
    """A folder, with its subfolders; stacked arrays; or a glob. Hidden files are left out."""
    found: list[tuple[str | None, Part]]
    if path.endswith(".npy") and Path(path).is_file():
        # Mapped afresh each time, so that the pages that have been read are let go.
        found = [(name, Stack(path, lambda: _mapped(path)))]
    elif path.endswith(".npz") and Path(path).is_file():
        with blaming(path):
            arrays = arrays_by_input(name, read_arrays(Path(path).read_bytes()), names)
        found = [(key, Stack(path, array.view)) for key, array in arrays]
    else:
        root = path if Path(path).is_dir() else ""
        pattern = "**" if root else glob.escape(path) if Path(path).exists() else path
        found = [(name, Files(root, list(_matches(pattern, root, ignored))))]
    if not all(len(part) for _, part in found):
        names_none = f", and it names none of the inputs {list(names)}" if "=" in path else ""
        raise InputError(f"{path}: there are no samples{names_none}")
    return found


def _rows_of(part: Part, reader: Reader, position: int) -> Part:
    """A table on its own may have a sample in each row."""
    port = reader.ports[position]
    if isinstance(part, Files) and len(part) == 1:
        [path] = part.sources(range(1))
        has_batch_axis = len(port.shape) > 1 and port.shape[0] == 1
        if has_batch_axis and PurePath(path).suffix.lower() in TEXT_SUFFIXES:
            file = File.read(path)
            with blaming(path):
                table = reader.table(position, file)
            return Stack(path, table.view) if len(table) > 1 else part
    return part


def _mapped(path: str) -> Array:
    with blaming(path):
        try:
            return np.lib.format.open_memmap(path, "r")
        except ValueError as error:
            raise InputError(f"cannot read its array: {error}") from None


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
