"""Pack buffers into one arena, so that those alive at the same time never overlap.

The planner sees only sizes and lifetimes. It takes the largest buffer first, and puts each into
the lowest gap that its already placed contemporaries leave. That is quadratic in a crowd, so
buffers that arrive when many are alive go to a pool, where each reuses a place of its own size.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from interp.ir import Array

ALIGNMENT = 64  # a cache line, and the widest vector
_CROWD = 64  # buffers alive at once


class Lifetime(NamedTuple):
    """A buffer of `size` bytes that is in use from step `first` to step `last`, inclusive."""

    size: int
    first: int
    last: int


def aligned(size: int, alignment: int = ALIGNMENT) -> int:
    return -(-size // alignment) * alignment


def plan_arena(
    buffers: Sequence[Lifetime],
    alignment: int = ALIGNMENT,
    leads: Mapping[tuple[int, int], int] | None = None,
) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size.

    Two buffers with an entry in `leads` may overlap, if the first starts that much earlier.
    """
    contemporaries, leads = _contemporaries(buffers), leads or {}
    sizes = [aligned(buffer.size, alignment) for buffer in buffers]
    gaps = {pair: aligned(lead, alignment) for pair, lead in leads.items()}
    offsets: dict[int, int] = {}
    for index in filter(contemporaries.__contains__, _placing_order(buffers, leads)):
        # Open intervals of the offsets that each contemporary rules out.
        taken = [
            (
                offsets[other] - gaps.get((index, other), sizes[index]),
                offsets[other] + gaps.get((other, index), sizes[other]),
            )
            for other in contemporaries[index]
            if other in offsets
        ]
        offset = 0
        for start, end in sorted(taken):
            if offset <= start:
                break
            offset = max(offset, end)
        offsets[index] = offset
    size = max((offset + sizes[index] for index, offset in offsets.items()), default=0)
    size = _pool_the_rest(buffers, sizes, offsets, size)
    return [offsets[index] for index in range(len(buffers))], size


def _pool_the_rest(
    buffers: Sequence[Lifetime], sizes: Sequence[int], offsets: dict[int, int], end: int
) -> int:
    """Give offsets from `end` on to the buffers that have none, and return the new end."""
    places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # heaps by last use
    for index in _arriving_order(buffers):
        if index not in offsets:
            heap, (_, first, last) = places[sizes[index]], buffers[index]
            if heap and heap[0][0] < first:
                offsets[index] = heapq.heappop(heap)[1]
            else:
                offsets[index], end = end, end + sizes[index]
            heapq.heappush(heap, (last, offsets[index]))
    return end


def _arriving_order(buffers: Sequence[Lifetime]) -> list[int]:
    return sorted(range(len(buffers)), key=lambda index: buffers[index].first)


def _placing_order(buffers: Sequence[Lifetime], leads: Mapping[tuple[int, int], int]) -> list[int]:
    """The largest first, except that a buffer goes just before any that it may lead."""
    ranks = [(buffer.size, 0) for buffer in buffers]
    for lower, upper in sorted(leads, key=lambda pair: buffers[pair[0]].first):
        size, depth = ranks[upper]
        ranks[lower] = max(ranks[lower], (size, depth + 1))
    return sorted(range(len(buffers)), key=ranks.__getitem__, reverse=True)


def align(memory: Array) -> Array:
    """The bytes of `memory` from its first aligned address on."""
    return memory[-memory.ctypes.data % ALIGNMENT :]


def allocate(size: int) -> Array:
    """Aligned bytes that are not initialised."""
    return align(np.empty(size + ALIGNMENT, np.uint8))[:size]


def _contemporaries(buffers: Sequence[Lifetime]) -> dict[int, list[int]]:
    """Among the buffers that do not arrive in a crowd."""
    found: dict[int, list[int]] = {}
    alive: list[int] = []
    for index in _arriving_order(buffers):
        alive = [other for other in alive if buffers[other].last >= buffers[index].first]
        if len(alive) < _CROWD:
            for other in alive:
                found[other].append(index)
            found[index] = alive.copy()
            alive.append(index)
    return found
