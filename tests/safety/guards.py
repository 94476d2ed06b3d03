"""A mode in which generated code that touches one byte outside its operands kills the process.

No tensor, scratch buffer, window or packed constant shares memory with another. Each native call
runs twice, on copies of them that first start, and then end, at a page that cannot be touched.
Constants are read-only, and memory that nothing has written holds NaNs.
"""

import contextlib
import ctypes
import functools
import mmap
from unittest import mock

import numpy as np

from interp.runtime import arena, instance, placement, planner
from interp.runtime.native import NativeStretch

POISON = 0xFF
_GUARD_BYTES = 1 << 20  # wide enough to catch a stray row, and not only a stray vector

_link = NativeStretch.link


@contextlib.contextmanager
def guarding():
    """Applies to the models that first run within it."""
    with (
        mock.patch.object(planner, "place_tensors", _place_apart),
        mock.patch.object(instance, "allocate", _allocate_poisoned),
        mock.patch.object(NativeStretch, "link", _link_guarded),
    ):
        yield


class GuardedCopy:
    """Memory for a tensor between two guards, of which it touches one."""

    def __init__(self, tensor, source, at_end):
        self._size, self._is_constant = tensor.nbytes, tensor.is_constant
        self._span = arena.aligned(self._size, mmap.PAGESIZE)
        self._mapping = mmap.mmap(-1, self._span + 2 * _GUARD_BYTES, mmap.MAP_PRIVATE)
        self._start = np.frombuffer(self._mapping, np.uint8).ctypes.data + _GUARD_BYTES
        self.address = self._start + (self._span - self._size) * at_end
        ctypes.memset(self._start, POISON, self._span)
        ctypes.memmove(self.address, source, self._size)
        for guard in (self._start - _GUARD_BYTES, self._start + self._span):
            _protect(guard, _GUARD_BYTES, 0)
        if self._is_constant:
            _protect(self._start, self._span, mmap.PROT_READ)

    def read_from(self, source):
        if not self._is_constant:
            ctypes.memmove(self.address, source, self._size)

    def write_to(self, destination):
        """Only if it has changed, since an input may be read-only."""
        if not self._is_constant and _LIBC.memcmp(destination, self.address, self._size):
            ctypes.memmove(destination, self.address, self._size)


def _place_apart(uses, bound, views):
    roots = dict.fromkeys(views.get(tensor, tensor) for tensors in uses for tensor in tensors)
    for tensor in bound:
        roots.pop(views.get(tensor, tensor), None)
    return placement.place_tensors([], [*bound, *roots], views)


def _allocate_poisoned(size):
    memory = arena.allocate(size)
    memory[...] = POISON
    return memory


def _link_guarded(stretch, places):
    return functools.partial(_bind_guarded, stretch, places, _link(stretch, places))


def _bind_guarded(stretch, places, bind, addresses):
    regions = {places.places[tensor].region for tensors in stretch.uses() for tensor in tensors}
    owners = {region: places.owners[region - placement.FIRST_OWN_REGION] for region in regions}
    sides = []
    for at_end in (False, True):
        copies = {r: GuardedCopy(tensor, int(addresses[r]), at_end) for r, tensor in owners.items()}
        table = np.zeros_like(addresses)
        table[list(copies)] = [copy.address for copy in copies.values()]
        sides.append((copies, bind(table)))

    def run():
        for copies, call in sides:
            for region, copy in copies.items():
                copy.read_from(int(addresses[region]))
            call()
        for region, copy in copies.items():
            copy.write_to(int(addresses[region]))

    return run


def _protect(address, size, access):
    if _LIBC.mprotect(address, size, access):
        raise OSError(ctypes.get_errno(), "mprotect failed")


_LIBC = ctypes.CDLL(None, use_errno=True)
_LIBC.mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_LIBC.memcmp.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t
