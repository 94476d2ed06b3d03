"""Order the work of launches for the caches, and share it out among threads.

Every element is computed in the same way whichever call it falls in, so results depend neither on
the order nor on the number of threads.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from interp.codegen.depth_first import Pipeline
from interp.codegen.launch import At, Call, Launch, Phase
from interp.codegen.lowering.site import temporary
from interp.codegen.target import Target
from interp.ir import Tensor

# A part has to outweigh the hand-over, and its operands' trip from another core's cache.
_LEAST_CYCLES_FOR_A_PART = 4_000
# Threads repeat the rows that their windows share, and more so the longer a pipeline is.
_MOST_REPEATED_WORK = 0.06
_LONGEST_PIPELINE = 16


class Scheduler:
    def __init__(
        self, launches: Sequence[Launch], exposed: Collection[Tensor], threads: int, target: Target
    ) -> None:
        """For all the launches of a program. Something else uses the `exposed` tensors too."""
        self._users = Counter(tensor for launch in launches for tensor in set(launch.tensors))
        self._exposed = exposed
        self._threads = threads
        self._cache = target.level2_bytes

    def phases(self, launches: Sequence[Launch]) -> list[Phase]:
        phases, position = [], 0
        while position < len(launches):
            pipeline = self._longest_pipeline(launches[position : position + _LONGEST_PIPELINE])
            phases.append(self._in_bands(pipeline) if pipeline else self._alone(launches[position]))
            position += len(pipeline.launches) if pipeline else 1
        return phases

    def _longest_pipeline(self, launches: Sequence[Launch]) -> Pipeline | None:
        """From the first launch up to one that reads a tensor which is too large to cache."""
        best, weight_bytes = None, 0
        made: set[Tensor] = set()
        for count, launch in enumerate(launches, 1):
            swept = [sweep.tensor for sweep in launch.sweeps]
            if not swept or not (made or self._is_large(swept[0])):
                break
            others = launch.unswept
            weight_bytes += sum(tensor.nbytes for tensor in others if tensor.is_constant)
            weight_bytes -= launch.border_bytes
            has_state = any(tensor.is_variable for tensor in launch.tensors)
            if made & others or has_state or weight_bytes > self._cache // 2:
                break
            if any(map(self._is_large, made.intersection(swept))):
                pipeline = self._pipeline(launches[:count])
                if self._repeats_much(pipeline):
                    break
                best = pipeline
            made.add(swept[0])
        return best

    def _pipeline(self, launches: Sequence[Launch]) -> Pipeline:
        users = Counter(tensor for launch in launches for tensor in set(launch.tensors))
        made = (launch.sweeps[0].tensor for launch in launches)
        private = {t for t in made if 1 < users[t] == self._users[t] and t not in self._exposed}
        return Pipeline(launches, private)

    def _is_large(self, tensor: Tensor) -> bool:
        return tensor.nbytes > self._cache * self._threads // 2

    def _repeats_much(self, pipeline: Pipeline) -> bool:
        if self._threads == 1:
            return False
        longest = max(pipeline.cycles(*share) for share in self._fractions())
        return longest * self._threads > (1 + _MOST_REPEATED_WORK) * pipeline.cycles(0, 1)

    def _fractions(self) -> list[tuple[float, float]]:
        return list(itertools.pairwise(part / self._threads for part in range(self._threads + 1)))

    def _in_bands(self, pipeline: Pipeline) -> Phase:
        size = sum(launch.sweeps[0].tensor.nbytes for launch in pipeline.launches)
        bands = -(-size // (self._threads * self._cache // 2))
        return [pipeline.calls(start, end, bands) for start, end in self._fractions()]

    def _alone(self, launch: Launch) -> Phase:
        parts = max(1, min(self._threads, int(launch.cycles // _LEAST_CYCLES_FOR_A_PART)))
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
