"""Pack buffers into one arena, so that those alive at the same time never overlap.

The planner sees only sizes and lifetimes. It takes the largest buffer first, and puts each into
the lowest gap that its already placed contemporaries leave.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from interp.ir import Array

ALIGNMENT = 64  # a cache line, and the widest vector


class Lifetime(NamedTuple):
    """A buffer of `size` bytes that is in use from step `first` to step `last`, inclusive."""

    size: int
    first: int
    last: int


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


def plan_arena(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size."""
    contemporaries = _contemporaries(buffers)
    extents: dict[int, tuple[int, int]] = {}
    for index in sorted(range(len(buffers)), key=lambda index: -buffers[index].size):
        offset, size = 0, aligned(buffers[index].size)
        for start, end in sorted(extents[i] for i in contemporaries[index] if i in extents):
            if offset + size <= start:
                break
            offset = max(offset, end)
        extents[index] = (offset, offset + size)
    offsets = [extents[index][0] for index in range(len(buffers))]
    return offsets, max((end for _, end in extents.values()), default=0)


def align(memory: Array) -> Array:
    """The bytes of `memory` from its first aligned address on."""
    return memory[-memory.ctypes.data % ALIGNMENT :]


def allocate(size: int) -> Array:
    """Aligned bytes that are not initialised."""
    return align(np.empty(size + ALIGNMENT, np.uint8))[:size]


def _contemporaries(buffers: Sequence[Lifetime]) -> list[list[int]]:
    """One sweep through time, which is linear while few buffers are alive at once."""
    found: list[list[int]] = [[] for _ in buffers]
    alive: list[int] = []
    for index in sorted(range(len(buffers)), key=lambda index: buffers[index].first):
        alive = [other for other in alive if buffers[other].last >= buffers[index].first]
        for other in alive:
            found[other].append(index)
        found[index] += alive
        alive.append(index)
    return found
