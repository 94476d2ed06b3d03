"""Programs: a graph planned for given shapes, shared by every session of a model.

A program runs up to the first operation whose plan depends on data. That one is planned when it is
invoked, and the shapes that it gives select the program for what follows.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from interp.ir import Graph, Operation, Shape, Tensor
from interp.limits import applying, check_memory, current_limits
from interp.ops.planning import Bindings, Step, check_work
from interp.runtime.backend import Backend, Stretch
from interp.runtime.collector import collector_paused
from interp.runtime.forking import fork_safe_lock
from interp.runtime.placement import Placement, copy_step, place_tensors, share_memory

_PROGRAMS_KEPT = 64  # for each place in a graph where a program starts

Value = TypeVar("Value")


class RecentValues(Generic[Value]):
    """A cache that drops the value that has gone unused for longest."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self._values[key] = self._values.pop(key) if key in self._values else make()
        if len(self._values) > self._capacity:
            del self._values[next(iter(self._values))]
        return value


@dataclass(frozen=True, eq=False)
class Program:
    inputs: list[Tensor]
    outputs: list[Tensor]
    """The graph's tensors that come from outside, and those that are needed afterwards."""
    bindings: Bindings
    steps: list[Step]
    stages: Sequence[Step | Stretch]
    placement: Placement
    start: int
    end: int
    deferred: Operation | None
    """The graph's operation at `end`, if there is one."""


class Planner:
    """Makes the programs of one graph, and keeps the recent ones. Safe from any thread."""

    def __init__(self, graph: Graph, backend: Backend) -> None:
        self.graph = graph
        self.backend = backend
        self._limits = current_limits()
        self._lock = fork_safe_lock()
        self._programs: defaultdict[int, RecentValues[Program]] = defaultdict(
            lambda: RecentValues(_PROGRAMS_KEPT)
        )
        self._last_read = {
            tensor: position
            for position, operation in enumerate(graph.operations)
            for tensor in operation.operands
        } | dict.fromkeys(graph.outputs, len(graph.operations))

    def program(self, shapes: Sequence[Shape], after: Program | None = None) -> Program:
        """The first program for inputs of these shapes, or the one that follows `after`.

        In that case `shapes` are those of the deferred operation's outputs.
        """
        start = after.end + 1 if after else 0
        with self._lock:
            return self._programs[start].get((after, *shapes), lambda: self._plan(shapes, after))

    def _plan(self, shapes: Sequence[Shape], after: Program | None) -> Program:
        with applying(self._limits), collector_paused():
            program = self._plan_within_limits(shapes, after)
            own = sum(t.nbytes for t in program.placement.owners if not t.is_constant)
            check_memory(program.placement.arena_size + own, f"a run of {self.graph.name!r}")
        return program

    def _plan_within_limits(self, shapes: Sequence[Shape], after: Program | None) -> Program:
        operations = self.graph.operations
        start = after.end + 1 if after else 0
        given = operations[after.end].outputs if after else self.graph.inputs
        bindings = {
            tensor: twin
            for tensor, twin in (after.bindings if after else {}).items()
            if self._last_read.get(tensor, -1) >= start
        }
        for tensor, shape in zip(given, shapes, strict=True):
            bindings[tensor] = tensor.twin(shape)
        arrivals = dict(bindings)
        # A variable that is given a value takes it before anything reads it.
        assignments = [copy_step(bindings.pop(t), t) for t in given if t.is_variable]
        steps, count = self.backend.plan(operations[start:], bindings)
        steps, end = assignments + steps, start + count
        for step in steps:
            _check_size(step)
        deferred = operations[end] if end < len(operations) else None

        if start == 0 and deferred is None:
            inputs, outputs = self.graph.inputs, self.graph.outputs
        else:
            read = {tensor for step in steps for tensor in step.operation.operands}
            inputs = [t for t, twin in arrivals.items() if twin in read and not twin.is_constant]
            made = (t for step in steps for t in step.source.outputs if not t.is_variable)
            outputs = [tensor for tensor in made if self._last_read.get(tensor, -1) >= end]

        run, holders, views = share_memory(steps, [bindings.get(t, t) for t in outputs])
        stages = self.backend.lower(run, holders, views)
        placement = place_tensors(
            (tensors for stage in stages for tensors in _uses(stage)),
            [arrivals[tensor] for tensor in inputs] + holders,
            views,
        )
        return Program(
            inputs,
            outputs,
            bindings,
            steps,
            stages,
            placement,
            start,
            end,
            deferred,
        )


def _check_size(step: Step) -> None:
    """Ahead of lowering, whose tables and schedules grow with the tensors."""
    size = sum(tensor.nbytes for tensor in step.operation.outputs)
    check_memory(size, f"{step.source.label}: its outputs")
    check_work(step.source, step.plan)


def _uses(stage: Step | Stretch) -> list[list[Tensor]]:
    if isinstance(stage, Step):
        return [stage.operation.operands + stage.operation.outputs]
    return stage.uses()
