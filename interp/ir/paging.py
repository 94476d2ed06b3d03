"""Keep a large model's bytes on disk, so that only those in use take memory.

They are mapped from a private copy that has no name. So nothing can change or shorten them, as it
could the model's own file, and a page that is dropped comes back the same when it is next read.
"""

import contextlib
import mmap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from interp.ir.tensor import Tensor

type Content = bytes | mmap.mmap

_LEAST_PAGED_BYTES = 8 << 20


class _Copy(mmap.mmap):
    """A mapping of our own. A user's, in a module that they have built, is left alone."""


def read_file(path: Path) -> Content:
    if hasattr(mmap, "MADV_DONTNEED") and path.stat().st_size >= _LEAST_PAGED_BYTES:
        import shutil
        import tempfile

        # With no room for a copy, memory has to do.
        with contextlib.suppress(OSError), tempfile.TemporaryFile() as copy:
            with path.open("rb") as file:
                shutil.copyfileobj(file, copy)
            copy.flush()
            if copy.tell():
                return _Copy(copy.fileno(), 0, access=mmap.ACCESS_READ)
    return path.read_bytes()


def page_out(tensors: Iterable[Tensor]) -> None:
    """Give back the memory that reading these tensors' data has taken, if it is mapped."""
    for tensor in tensors:
        owner: object = tensor.data
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, memoryview) and isinstance(owner.obj, _Copy):
            # All of it, since the system maps the neighbours of each page that is read.
            owner.obj.madvise(mmap.MADV_DONTNEED)
            return
