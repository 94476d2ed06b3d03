"""Order the work of launches for the least memory.

The launches are cut into stages. A stage of several runs row by row, so that the tensors within it
shrink to windows. Any stage may also run in place: its result then starts a little below an input
that nothing needs afterwards, and overwrites only the rows that have been read. A lone launch can
also go from the last row to the first, with its result a little above, so a chain does not drift.
"""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from interp.codegen.depth_first import Pipeline
from interp.codegen.launch import At, Call, Launch, Sweep
from interp.codegen.schedule import Scheduler
from interp.codegen.target import Target
from interp.ir import Tensor

_LONGEST_STAGE = 8
_MOST_BANDS = 64  # each call takes a row of a table in flash

type Leads = dict[tuple[Tensor, Tensor], int]
"""For two tensors that may overlap, how many bytes earlier the first must then start."""


class Stage(NamedTuple):
    calls: list[Call]
    leads: Leads
    reversible: tuple[Tensor, Tensor] | None = None
    """A result and an input. If the result lies higher, the calls run in reverse."""

    def ordered_calls(self, offset_of: Callable[[Tensor], int]) -> list[Call]:
        if self.reversible and offset_of(self.reversible[0]) > offset_of(self.reversible[1]):
            return self.calls[::-1]
        return self.calls

    @property
    def tensors(self) -> list[Tensor]:
        return [a.tensor for call in self.calls for a in call.arguments if isinstance(a, At)]


class _Option(NamedTuple):
    """A way to run the launches from `start` up to `stop`, and the bytes then in use."""

    start: int
    stop: int
    stage: Stage
    size: int


class FrugalScheduler(Scheduler):
    def __init__(
        self,
        launches: Sequence[Launch],
        inputs: Collection[Tensor],
        exposed: Collection[Tensor],
        views: Mapping[Tensor, Tensor],
        target: Target,
    ) -> None:
        super().__init__(launches, exposed, 1, target)
        self._launches = launches
        self._views = views
        self._first = dict.fromkeys(inputs, -1)
        self._last: dict[Tensor, int] = {}
        for position, launch in enumerate(launches):
            for tensor in self._in_arena(launch.tensors):
                self._first.setdefault(tensor, position)
                self._last[tensor] = len(launches) if tensor in exposed else position

    def stages(self) -> list[Stage]:
        """Of the ways to reach the lowest peak, the one with the fewest calls."""
        options, peaks = [], {0: 0}
        alone = [self._whole(position) for position in range(len(self._launches))]
        floor = sum(tensor.nbytes for tensor, first in self._first.items() if first < 0)
        for start, whole in enumerate(alone):
            for option in (whole, *self._banded(alone[start : start + _LONGEST_STAGE], floor)):
                peak = max(peaks[start], option.size)
                peaks[option.stop] = min(peaks.get(option.stop, peak), peak)
                options.append(option)
        paths: dict[int, list[Stage]] = {0: []}
        for start, stop, stage, size in options:
            if start in paths and size <= peaks[len(alone)]:
                path = [*paths[start], stage]
                paths[stop] = min(paths.get(stop, path), path, key=_call_count)
        return paths[len(alone)]

    def _whole(self, position: int) -> _Option:
        [calls] = self._alone(self._launches[position])
        return self._option(position, position + 1, Stage(calls, {}))

    def _banded(self, alone: Sequence[_Option], floor: int) -> Iterator[_Option]:
        """Stages from the first of these launches on, where one of them takes more than `floor`."""
        start = alone[0].start
        for count, whole in enumerate(alone, 1):
            *earlier, last = launches = self._launches[start : whole.stop]
            if not self._can_follow(last, {launch.sweeps[0].tensor for launch in earlier}):
                return
            if max(option.size for option in alone[:count]) > floor:
                stage = self._in_place(self._pipeline(launches), start)
                yield self._option(start, whole.stop, stage)

    def _can_follow(self, launch: Launch, made: set[Tensor]) -> bool:
        is_plain = not any(t.is_variable or t in self._views for t in launch.tensors)
        return is_plain and bool(launch.sweeps) and made.isdisjoint(launch.unswept)

    def _in_place(self, pipeline: Pipeline, start: int) -> Stage:
        launches, stop = pipeline.launches, start + len(pipeline.launches)
        unswept = {tensor for launch in launches for tensor in launch.unswept}
        swept = {sweep.tensor: None for launch in launches for sweep in launch.sweeps}
        ours = [t for t in self._in_arena(swept) if t not in pipeline.private and t not in unswept]
        results = [t for t in ours if self._first[t] >= start]
        spent = [t for t in ours if self._first[t] < start and self._last[t] < stop]
        calls = pipeline.calls(0, 1, _bands(launches[-1]))
        leads = {pair: _lead(calls, *pair) for pair in itertools.product(results, spent)}
        if len(launches) > 1 or len(leads) != 1:
            return Stage(calls, leads)
        [(result, source)] = leads
        leads[source, result] = _lead_in_reverse(calls, source)
        return Stage(calls, leads, (result, source))

    def _option(self, start: int, stop: int, stage: Stage) -> _Option:
        passing = (t for t, last in self._last.items() if self._first[t] < start and last >= stop)
        size = sum(tensor.nbytes for tensor in {*passing, *self._in_arena(stage.tensors)})
        shared = (min(x.nbytes, y.nbytes - lead) for (y, x), lead in stage.leads.items())
        return _Option(start, stop, stage, size - max(shared, default=0))

    def _in_arena(self, tensors: Collection[Tensor]) -> list[Tensor]:
        roots = (self._views.get(tensor, tensor) for tensor in tensors)
        return [tensor for tensor in roots if not (tensor.is_constant or tensor.is_variable)]


def _bands(launch: Launch) -> int:
    """One for each row of an image, although a strip may be as little as a pixel."""
    made = launch.sweeps[0].tensor
    rows = made.shape[0] * made.shape[1] if made.rank == 4 else made.nbytes // 256
    return max(1, min(rows, launch.strips, _MOST_BANDS))


def _lead(calls: Sequence[Call], result: Tensor, source: Tensor) -> int:
    """The most by which what has been written gets ahead of what is still to be read."""
    lead = written = 0
    for call in calls:
        for sweep in call.launch.sweeps:
            if sweep.tensor is source:
                lead = max(lead, written - _span(call, sweep).start)
            elif sweep.tensor is result:
                written = max(written, _span(call, sweep).stop)
    return lead


def _lead_in_reverse(calls: Sequence[Call], source: Tensor) -> int:
    lead = 0
    for call in calls:
        made, *read = call.launch.sweeps
        reach = max(_span(call, sweep).stop for sweep in read if sweep.tensor is source)
        lead = max(lead, reach - _span(call, made).start)
    return lead


def _span(call: Call, sweep: Sweep) -> range:
    """The bytes that the call covers."""
    strips = call.blocks if call.launch.sweeps_blocks else call.tasks
    size = sweep.tensor.dtype.itemsize
    return range(sweep.start(strips[0]) * size, sweep.end(strips[-1]) * size)


def _call_count(stages: Sequence[Stage]) -> int:
    return sum(len(stage.calls) for stage in stages)
