"""Where a run's time and memory go."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from interp.api import Runner
from interp.ir import Operation
from interp.ir.tensor import describe_type
from interp.runtime.observing.timeline import ArenaMap, Span, Work
from interp.tools.repeats import repeats
from interp.tools.samples import made_up_inputs

_SECONDS = 0.5  # for whole runs, and again for timed ones
_MOST_RUNS = 200


@dataclass(frozen=True)
class Row:
    """Operations that run as one."""

    name: str
    """The first, as in `CONV_2D #3`."""
    origins: list[str]
    """All the file's operations that it stands for."""
    graph: str
    output: str
    backend: str
    """`native`, `reference`, or `none` for one that has nothing to do, such as a reshape."""
    seconds: float
    macs: int
    arena_bytes: int
    """The arena's high-water mark while it runs."""

    @property
    def gmacs_per_second(self) -> float:
        return self.macs / self.seconds / 1e9 if self.seconds > 0 else 0.0


@dataclass(frozen=True)
class Profile:
    rows: list[Row]
    seconds: float
    """The median of whole runs that record nothing, with the call from Python."""
    runs: int
    arena: ArenaMap
    """The entry graph's. Subgraphs have arenas of their own."""
    spans: list[Span]
    """Those of the run of median length."""

    @property
    def operation_seconds(self) -> float:
        return sum(row.seconds for row in self.rows)

    @property
    def macs(self) -> int:
        return sum(row.macs for row in self.rows)

    @property
    def arena_bytes(self) -> int:
        return max(self.arena.high_water(), default=0)

    def perfetto(self) -> dict[str, Any]:
        """One run in the JSON trace format that Perfetto and Chrome read."""
        origin = min((span.start for span in self.spans), default=0)
        events = [
            {
                "name": name_of(span.work),
                "cat": span.work.backend,
                "ph": "X",
                "pid": 1,
                "tid": span.thread + 1,
                "ts": (span.start - origin) * 1e6,
                "dur": (span.end - span.start) * 1e6,
                "args": {"origins": _origins(span.work), "macs": span.macs},
            }
            for span in self.spans
        ]
        return {"traceEvents": events, "displayTimeUnit": "ns"}


def profile(runner: Runner, *inputs: Any, runs: int | None = None) -> Profile:
    """Each time is the median over `runs`, or over half a second. Inputs are made up if absent."""
    inputs = inputs or made_up_inputs(runner)
    timer = runner.timer()
    seconds = statistics.median(_repeated(lambda: timer.seconds(inputs), runs))
    timelines = _repeated(lambda: timer.spans(inputs), runs)
    arenas = list(timer.arenas())
    marks: Counter[Work] = Counter()
    for _, arena in arenas:
        for works, mark in zip(arena.moments, arena.high_water()):
            marks |= Counter(dict.fromkeys(works, mark))
    timelines.sort(key=lambda spans: sum(span.share for span in spans))
    typical = timelines[len(timelines) // 2]
    own_arenas = [arena for graph, arena in arenas if graph is runner.graph]
    rows = _rows(runner, timelines, marks)
    return Profile(rows, seconds, len(timelines), _in_sequence(own_arenas), typical)


def name_of(work: Work) -> str:
    first = work.operations[0]
    return next((each for each in first.origins if each.kind == first.kind), first).label


def _repeated[Result](call: Callable[[], Result], runs: int | None) -> list[Result]:
    call()  # which compiles, and warms the caches
    return [call() for _ in repeats(runs, _SECONDS, most=_MOST_RUNS)]


def _rows(runner: Runner, timelines: list[list[Span]], marks: Counter[Work]) -> list[Row]:
    """In the graphs' order."""
    times: defaultdict[Work, list[float]] = defaultdict(lambda: [0.0] * len(timelines))
    macs: Counter[Work] = Counter()
    for run, spans in enumerate(timelines):
        for span in spans:
            times[span.work][run] += span.share
            macs[span.work] += span.macs
    timed = {operation for work in times for operation in work.operations}
    idle = [Work((each,), "none") for each in runner.graph.operations if each not in timed]
    graphs = {
        operation: graph
        for graph in (runner.graph, *runner.module.graphs)
        for operation in graph.operations
    }
    order = {operation: position for position, operation in enumerate(graphs)}
    works = sorted([*times, *idle], key=lambda work: order.get(work.operations[-1], len(order)))
    return [
        Row(
            name_of(work),
            _origins(work),
            graphs.get(work.operations[0], runner.graph).name,
            _output_type(work.operations[-1]),
            work.backend,
            statistics.median(times[work]),
            macs[work] // len(timelines),
            marks[work],
        )
        for work in works
    ]


def _origins(work: Work) -> list[str]:
    origins = (origin for each in work.operations for origin in each.origins or (each,))
    return [origin.label for origin in dict.fromkeys(origins)]


def _output_type(operation: Operation) -> str:
    return ", ".join(describe_type(x.dtype, x.shape_signature) for x in operation.outputs[:1])


def _in_sequence(arenas: list[ArenaMap]) -> ArenaMap:
    joined = ArenaMap([], [])
    for arena in arenas:
        now = len(joined.moments)
        joined.blocks.extend(
            b._replace(first=b.first + now, last=b.last + now) for b in arena.blocks
        )
        joined.moments.extend(arena.moments)
    return joined
