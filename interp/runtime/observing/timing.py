"""Run an entry point as `Model.run` does, and record when each operation runs."""

import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from interp.ir import Array, Graph, Operation, Shape, Tensor
from interp.limits import applying
from interp.ops.plan import Arrays, Plan
from interp.ops.planning import Bindings, Step
from interp.runtime.backend import Backend, Stretch
from interp.runtime.deadline import with_timeout
from interp.runtime.engine import Engine
from interp.runtime.executor import Executor
from interp.runtime.lane import Lane
from interp.runtime.observing.timeline import ArenaMap, Block, Log, Span, Work
from interp.runtime.ports import EntryPoint
from interp.runtime.preparer import Invocation
from interp.runtime.program import Blueprint, Program
from interp.runtime.state import State


class Timer:
    """It has state of its own, so the model's stays as it is."""

    def __init__(self, engine: Engine, entry: EntryPoint, stateful: bool) -> None:
        self._log: Log = []
        backend = _TimedBackend(engine.backend, self._log)
        with applying(engine.limits):
            self._executor = _TimedExecutor(Engine(engine.module, backend), self._log)
        self._run_timed, self._run_plain = (
            with_timeout(Lane(executor, entry, stateful).run, engine.limits.timeout)
            for executor in (self._executor, Executor(engine, State()))
        )

    def seconds(self, inputs: Sequence[Any]) -> float:
        """The length of a run that records nothing."""
        start = time.perf_counter()
        self._run_plain(inputs, {})
        return time.perf_counter() - start

    def spans(self, inputs: Sequence[Any]) -> list[Span]:
        self._log.clear()
        self._run_timed(inputs, {})
        return [span for spans in self._log for span in spans()]

    @property
    def blueprints(self) -> list[Blueprint]:
        """Of the programs that have run."""
        return list(self._executor.graphs)

    def arenas(self) -> Iterator[tuple[Graph, ArenaMap]]:
        """The arena of each program that has run."""
        for blueprint, graph in self._executor.graphs.items():
            placement = blueprint.placement
            moments = [moment for stage in blueprint.stages for moment in _moments(stage)]
            blocks = [
                Block(tensor.name, placement.places[tensor].offset, *lifetime)
                for tensor, lifetime in placement.lifetimes.items()
            ]
            yield graph, ArenaMap(moments, blocks)


@dataclass(frozen=True, eq=False)
class _TimedPlan(Plan):
    plan: Plan
    timed: Work
    log: Log

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        start = time.perf_counter()
        self.plan.invoke(inputs, outputs)
        end = time.perf_counter()
        self.log.append(lambda: [Span(self.timed, 0, start, end, end - start, self.timed.macs)])


class _TimedBackend:
    def __init__(self, backend: Any, log: Log) -> None:
        self.name, self.threads, self.precision = backend.name, backend.threads, backend.precision
        self._backend = backend
        self._log = log
        self._clock: Any = None

    def plan(self, operations: Iterable[Operation], bindings: Bindings) -> tuple[list[Step], int]:
        backend: Backend = self._backend
        return backend.plan(operations, bindings)

    def lower(
        self, steps: Sequence[Step], outputs: Collection[Tensor], views: Collection[Tensor]
    ) -> list[Step | Stretch]:
        return list(map(self._timed, self._backend.lower(steps, outputs, views)))

    def _timed(self, stage: Any) -> Step | Stretch:
        if isinstance(stage, Step):
            work = Work.of([stage], "reference")
            return stage._replace(plan=_TimedPlan(stage.plan.outputs, stage.plan, work, self._log))
        from interp.runtime.observing.stamping import Clock, StampedStretch  # these need llvmlite

        self._clock = self._clock or Clock(self._backend.target)
        return StampedStretch(stage, self._clock, self._log)


class _TimedExecutor(Executor):
    def __init__(self, engine: Engine, log: Log) -> None:
        super().__init__(engine, State())
        self.graphs: dict[Blueprint, Graph] = {}
        self._log = log

    def program(
        self, graph: Graph, shapes: Sequence[Shape], after: Program | None = None
    ) -> Program:
        self.graphs[self.engine.planners[graph].blueprint(shapes, after)] = graph
        return super().program(graph, shapes, after)

    def invocation(self, source: Operation, operation: Operation, operands: Arrays) -> Invocation:
        invoke = super().invocation(source, operation, operands)
        return lambda: self._timed(source, invoke)

    def _timed(self, source: Operation, invoke: Invocation) -> Sequence[Array]:
        first, start = len(self._log), time.perf_counter()
        results = invoke()
        end, inner = time.perf_counter(), self._log[first:]

        def spans() -> list[Span]:
            within = [span for spans in inner for span in spans()]
            called = [span for span in within if source not in span.work.operations]
            works = (span.work for span in within if source in span.work.operations)
            work = next(works, Work((source,), "reference"))
            own = end - start - sum(span.share for span in called)
            return [Span(work, 0, start, end, own, work.macs), *called]

        self._log[first:] = [spans]
        return results


def _moments(stage: Any) -> list[list[Work]]:
    if isinstance(stage, Step):
        return [[cast(_TimedPlan, stage.plan).timed]]
    return list(stage.moments())
