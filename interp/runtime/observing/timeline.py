"""What a timed run records."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from interp.ir import Operation
from interp.ops.planning import Step


class Work(NamedTuple):
    """Operations that run as one, and so have one time between them."""

    operations: tuple[Operation, ...]
    backend: str
    macs: int = 0

    @classmethod
    def of(cls, steps: Sequence[Step], backend: str) -> Work:
        operations = tuple(step.source for step in steps)
        return cls(operations, backend, sum(step.plan.macs for step in steps))


class Span(NamedTuple):
    """One thread's time on some work, in the seconds of `time.perf_counter`."""

    work: Work
    thread: int
    start: float
    end: float
    share: float
    """The wall time that is put down to it: less than its length if threads overlap, or if it
    calls a subgraph. The shares of a run add up to the time that its operations take."""
    macs: int
    """The work's, on the first span of each time that it is done."""


class Block(NamedTuple):
    """A tensor's place in an arena, and the first and last moments at which it is in use."""

    name: str
    offset: int
    size: int
    first: int
    last: int


class ArenaMap(NamedTuple):
    moments: list[list[Work]]
    blocks: list[Block]

    def high_water(self) -> list[int]:
        """At each moment, where the highest block in use ends."""
        marks = [0] * len(self.moments)
        for block in self.blocks:
            for moment in range(block.first, block.last + 1):
                marks[moment] = max(marks[moment], block.offset + block.size)
        return marks


type Log = list[Callable[[], Iterable[Span]]]
"""Spans are worked out after a run, so as not to slow it."""
