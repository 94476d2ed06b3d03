"""Time each call of a native stretch where it runs, by putting a `Stamp` on either side of it.

The kernels, their order, their threads and their memory are those of a normal run.
"""

import ctypes
import functools
import itertools
import time
from collections.abc import Iterator

import numpy as np

from interp.codegen.kernels.stamp import Stamp
from interp.codegen.launch import Call, Launch
from interp.codegen.target import Target
from interp.ir import Array, Tensor
from interp.runtime import backend
from interp.runtime.code import CODE
from interp.runtime.native import NativeStretch
from interp.runtime.observing.timeline import Log, Span, Work
from interp.runtime.placement import Placement

_STAMP = Launch(Stamp(), (), tasks=1, cycles=0)
_KERNEL = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
_CACHE_LINE_WORDS = 16  # between the stamps of two threads


class Clock:
    """Turns the counter's ticks into seconds, by its rate since the clock was made."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._code = CODE.get([Stamp()], target)[Stamp()]
        self._origin = self._reading()

    def seconds(self, ticks: Array) -> Array:
        (first_tick, first_time), (last_tick, last_time) = self._origin, self._reading()
        period = (last_time - first_time) / (last_tick - first_tick)
        return np.asarray(first_time + (ticks - first_tick) * period)

    def _reading(self) -> tuple[int, float]:
        """The tightest of several, since the thread may be paused between the two clocks."""
        tick = ctypes.c_int64()
        words = (ctypes.c_int64 * 5)(0, 1, 0, 1, ctypes.addressof(tick))
        stamp, readings = _KERNEL(self._code.address), []
        for _ in range(3):
            before = time.perf_counter()
            stamp(None, words)
            after = time.perf_counter()
            readings.append((after - before, tick.value, after))
        return min(readings)[1:]


class StampedStretch:
    def __init__(self, stretch: NativeStretch, clock: Clock, log: Log) -> None:
        self._stretch = stretch
        self._clock = clock
        self._log = log
        works = {
            x: Work.of(item.steps, "native") for item in stretch.lowered for x in item.launches
        }
        self._works = [[_works_of(part, works) for part in phase] for phase in stretch.phases]
        sizes = (len(part) + 1 + _CACHE_LINE_WORDS for phase in stretch.phases for part in phase)
        *self._starts, size = itertools.accumulate(sizes, initial=0)
        self._ticks = np.zeros(size, np.int64)

    def moments(self) -> list[list[Work]]:
        return [list(dict.fromkeys(itertools.chain(*phase))) for phase in self._works]

    def uses(self) -> list[list[Tensor]]:
        return self._stretch.uses()

    def link(self, placement: Placement) -> backend.Linked:
        starts = iter(self._starts)
        phases = [[self._stamped(part, next(starts)) for part in p] for p in self._stretch.phases]
        bind = self._stretch.with_phases(phases, self._clock.target).link(placement)
        return lambda addresses: functools.partial(self._run_and_log, bind(addresses))

    def _run_and_log(self, run: backend.Call) -> None:
        run()
        self._log.append(functools.partial(self._spans, self._ticks.copy()))

    def _stamped(self, part: list[Call], start: int) -> list[Call]:
        addresses = (self._ticks[start + n :].ctypes.data for n in range(len(part) + 1))
        first, *others = (_STAMP.call(range(1), [address]) for address in addresses)
        return [first, *itertools.chain(*zip(part, others))]

    def _spans(self, ticks: Array) -> Iterator[Span]:
        """A phase's wall time is shared among its calls in proportion to their lengths."""
        times, starts = self._clock.seconds(ticks).tolist(), iter(self._starts)
        begun: set[Work] = set()
        for phase in self._works:
            calls = [
                (work, thread, times[position], times[position + 1])
                for thread, part in enumerate(phase)
                for position, work in enumerate(part, next(starts))
            ]
            busy = sum(end - begin for *_, begin, end in calls)
            wall = max(call[3] for call in calls) - min(call[2] for call in calls) if busy else 0
            for work, thread, begin, end in calls:
                share = (end - begin) * wall / busy if busy else 0
                yield Span(work, thread, begin, end, share, 0 if work in begun else work.macs)
                begun.add(work)


def _works_of(part: list[Call], works: dict[Launch, Work]) -> list[Work]:
    """The scheduler's own calls, which slide windows, count with the call that they serve."""
    found: list[Work] = []
    for count, call in enumerate(part, 1):
        if call.launch in works:
            found += [works[call.launch]] * (count - len(found))
    return found
