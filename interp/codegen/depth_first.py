"""Run consecutive launches a band of rows at a time, so that what they pass on stays in the cache.

This is only an order of calls: the kernels are those that would run anyway. A tensor that nothing
else reads shrinks to a sliding window, and its pointer shifts so that its live rows fall inside.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from interp.codegen.kernels.slide import LINE, Slide
from interp.codegen.launch import Argument, At, Call, Launch, Sweep
from interp.codegen.lowering.site import temporary
from interp.ir import Tensor


class Pipeline:
    """Launches with sweeps, of which `private` tensors are made and read by these alone."""

    def __init__(self, launches: Sequence[Launch], private: Collection[Tensor]) -> None:
        self.launches = launches
        self.private = private
        self._readers: dict[Tensor, list[tuple[int, Sweep]]] = {
            launch.sweeps[0].tensor: [] for launch in launches
        }
        for number, launch in enumerate(launches):
            for sweep in launch.sweeps[1:]:
                self._readers.get(sweep.tensor, []).append((number, sweep))

    def strips_for(self, start: float, end: float) -> list[range]:
        """What each launch must run, for this share of the tensors that are needed afterwards."""
        needed = [range(0)] * len(self.launches)
        for number, launch in reversed(list(enumerate(self.launches))):
            made, strips = launch.sweeps[0], range(launch.strips)
            shares = []
            if made.tensor not in self.private:
                shares.append(strips[round(start * len(strips)) : round(end * len(strips))])
            for reader, sweep in self._readers[made.tensor]:
                if wanted := needed[reader]:
                    first = made.first_to_reach(sweep.start(wanted[0]) + 1)
                    last = made.first_to_reach(sweep.end(wanted[-1]))
                    shares.append(strips[first : last + 1])
            if shares := [share for share in shares if share]:
                needed[number] = range(min(s.start for s in shares), max(s.stop for s in shares))
        return needed

    def cycles(self, start: float, end: float) -> float:
        shares = zip(self.launches, self.strips_for(start, end))
        return sum(launch.cycles * len(strips) / launch.strips for launch, strips in shares)

    def calls(self, start: float, end: float, bands: int) -> list[Call]:
        """One thread's work. It makes for itself whatever rows it has in common with another."""
        whole = self.strips_for(start, end)
        done = [strips.start for strips in whole]
        scratch = At(temporary((max(x.kernel.scratch_size for x in self.launches),), np.uint8))
        windows = {tensor: _Window(tensor) for tensor in self._readers if tensor in self.private}
        turns = []
        for band in range(1, bands + 1):
            reached = (
                whole
                if band == bands
                else self.strips_for(start, start + (end - start) * band / bands)
            )
            for number, launch in enumerate(self.launches):
                if strips := range(done[number], reached[number].stop):
                    made = launch.sweeps[0]
                    live = None
                    if made.tensor in windows:
                        pending = (
                            s.start(done[r])
                            for r, s in self._readers[made.tensor]
                            if done[r] < whole[r].stop
                        )
                        live = windows[made.tensor].reserve(
                            min(made.start(strips[0]), *pending), made.end(strips[-1])
                        )
                    turns.append((launch, strips, live))
                    done[number] = strips.stop

        calls = []
        for launch, strips, live in turns:
            if live:
                calls += windows[launch.sweeps[0].tensor].make_room(live)
            arguments = [_redirected(argument, windows) for argument in launch.arguments]
            calls.append(
                launch.call(strips, [scratch] * bool(launch.kernel.scratch_size) + arguments)
            )
        return calls


@dataclass
class _Window:
    """Holds the elements of `tensor` from `_base` on. All is reserved before any room is made."""

    tensor: Tensor
    _capacity: int = 0
    _base: int = 0
    _end: int = 0
    _memory: Tensor | None = None

    def reserve(self, start: int, end: int) -> range:
        line = LINE // self.tensor.dtype.itemsize
        live = range(start - start % line, end)
        self._capacity = max(self._capacity, len(live) + line)
        return live

    def make_room(self, live: range) -> list[Call]:
        kept = (self._end - live.start) * self.tensor.dtype.itemsize
        arguments = (self.at(live.start), self.at(self._base))
        self._end = live.stop
        if (live.stop - self._base) + LINE // self.tensor.dtype.itemsize <= self._capacity:
            return []
        self._base = live.start
        slide = Launch(Slide(), arguments, -(-kept // LINE), cycles=0)
        return [slide.call(range(slide.tasks), arguments)] if kept > 0 else []

    def at(self, element: int) -> At:
        self._memory = self._memory or temporary((self._capacity,), self.tensor.dtype)
        return At(self._memory, element - self._base)


def _redirected(argument: Argument, windows: dict[Tensor, _Window]) -> Argument:
    if isinstance(argument, At) and argument.tensor in windows:
        return windows[argument.tensor].at(argument.offset)
    return argument
