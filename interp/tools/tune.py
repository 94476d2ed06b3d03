"""Measure the best few tiles of each layer, and remember the winners. No tile changes a result."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from interp.api import Runner
from interp.codegen.lowering.layers.tiling import TILE_RANKS
from interp.codegen.target import Target
from interp.errors import InputError
from interp.ops.linear import Contraction
from interp.runtime.engine import Engine
from interp.runtime.native import NativeBackend
from interp.runtime.observing.timing import Timer
from interp.runtime.ports import EntryPoint
from interp.runtime.tile_ranks import TileRanks, workload_of
from interp.tools.repeats import repeats

_ROUNDS = 5
_SECONDS_PER_ROUND = 0.02
_LEAST_GAIN = 0.03  # less than this may be noise


def tune(runner: Runner, *inputs: Any) -> int:
    """Tune for these inputs' shapes, and return how many workloads have found a better tile.

    Models that are loaded afterwards use the result, for as long as it stays in the cache.
    """
    engine, entry = runner._engine, runner._entry
    if not isinstance(engine.backend, NativeBackend):
        raise InputError("only the native backend has tiles to tune")
    target = engine.backend.target
    trials = [
        _Trial(Engine(engine.module, _backend(target, rank)), entry) for rank in range(TILE_RANKS)
    ]
    for _ in range(_ROUNDS):
        for trial in trials:
            trial.measure(inputs)
    winners = {
        workload: _winner([t.seconds[workload] for t in trials]) for workload in trials[0].seconds
    }
    ranks = TileRanks.stored(target).ranks | winners
    TileRanks({workload: rank for workload, rank in ranks.items() if rank}).store(target)
    return sum(map(bool, winners.values()))


class _Trial:
    """The model with every layer's tile of one rank, and the least time of each workload."""

    def __init__(self, engine: Engine, entry: EntryPoint) -> None:
        self._timer = Timer(engine, entry, stateful=False)
        self.seconds: dict[str, float] = {}

    def measure(self, inputs: Sequence[Any]) -> None:
        self._timer.spans(inputs)
        workloads = {
            step.source: workload_of(step.operation)
            for blueprint in self._timer.blueprints
            for step in blueprint.steps
            if isinstance(step.plan, Contraction)
        }
        for _ in repeats(None, _SECONDS_PER_ROUND, least=1):
            totals: defaultdict[str, float] = defaultdict(float)
            for span in self._timer.spans(inputs):
                if workload := workloads.get(span.work.operations[0]):
                    totals[workload] += span.share
            for workload, seconds in totals.items():
                self.seconds[workload] = min(seconds, self.seconds.get(workload, math.inf))


def _backend(target: Target, rank: int) -> NativeBackend:
    backend = NativeBackend(threads=1, target=target)
    backend.tile_ranks = TileRanks({}, default=rank)
    return backend


def _winner(seconds: Sequence[float]) -> int:
    fastest = min(seconds)
    return seconds.index(fastest) if fastest < seconds[0] * (1 - _LEAST_GAIN) else 0
