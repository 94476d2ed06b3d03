"""Share launches out among threads.

A *phase* has one part for each thread. Its parts run at once, and all end before the next phase
starts. Every element is computed in the same way whichever part it falls in, so results do not
depend on the number of threads.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.site import temporary

# A part has to outweigh the hand-over, and its operands' trip from another core's cache.
_LEAST_CYCLES_FOR_A_PART = 15_000


class Call(NamedTuple):
    launch: Launch
    arguments: tuple[Argument, ...]
    tasks: range
    blocks: range


Phase: TypeAlias = list[list[Call]]


def schedule(launches: Sequence[Launch], threads: int) -> list[Phase]:
    return [_share_out(launch, threads) for launch in launches]


def _share_out(launch: Launch, threads: int) -> Phase:
    parts = max(1, min(threads, int(launch.cycles // _LEAST_CYCLES_FOR_A_PART)))
    tasks, blocks = range(launch.tasks), range(launch.blocks)
    # Tasks are better shared than blocks, since each thread then keeps to its own rows.
    if _largest_share(len(blocks), parts) * 1.2 < _largest_share(len(tasks), parts):
        return [[_call(launch, tasks, share)] for share in _shares(blocks, parts)]
    return [[_call(launch, share, blocks)] for share in _shares(tasks, parts)]


def _largest_share(count: int, parts: int) -> float:
    return -(-count // parts) / count


def _shares(whole: range, parts: int) -> list[range]:
    parts = min(parts, len(whole))
    bounds = [len(whole) * part // parts for part in range(parts + 1)]
    return [whole[start:stop] for start, stop in itertools.pairwise(bounds)]


def _call(launch: Launch, tasks: range, blocks: range) -> Call:
    size = launch.kernel.scratch_size
    scratch = [At(temporary((size,), np.uint8))] if size else []
    return Call(launch, (*scratch, *launch.arguments), tasks, blocks)
