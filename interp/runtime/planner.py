"""Make the programs of a graph, for whatever shapes its inputs take."""

from collections import defaultdict
from collections.abc import Sequence

from interp.ir import Graph, Shape, Tensor
from interp.limits import applying, check_memory, current_limits
from interp.locks import Lock
from interp.ops.planning import Step, check_work
from interp.runtime.backend import Backend, Stretch
from interp.runtime.collector import collector_paused
from interp.runtime.placement import Placement, copy_step, place_tensors, share_memory
from interp.runtime.program import Blueprint, Program, Segment
from interp.runtime.recent import RecentValues

# For each place in a graph where a program starts: so many large ones, or more that are small.
_LARGE_PROGRAMS_KEPT = 64
_LARGE_BYTES = 1 << 20
_BLUEPRINTS_KEPT = 2  # what is inspected is often run next


class Planner:
    """Makes the programs of one graph, and keeps the recent ones. Safe from any thread."""

    def __init__(self, graph: Graph, backend: Backend) -> None:
        self.graph = graph
        self.backend = backend
        self._limits = current_limits()
        self._lock = Lock()
        self._programs: defaultdict[int, RecentValues[Program]] = defaultdict(
            lambda: RecentValues(_LARGE_PROGRAMS_KEPT * _LARGE_BYTES, _weight)
        )
        self._blueprints = RecentValues[Blueprint](_BLUEPRINTS_KEPT)
        self._last_read = {
            tensor: position
            for position, operation in enumerate(graph.operations)
            for tensor in operation.operands
        } | dict.fromkeys(graph.outputs, len(graph.operations))

    def program(self, shapes: Sequence[Shape], after: Segment | None = None) -> Program:
        """The first program for inputs of these shapes, or the one that follows `after`.

        In that case `shapes` are those of the deferred operation's outputs.
        """

        def link() -> Program:
            with applying(self._limits), collector_paused():
                return self.blueprint(shapes, after).linked()

        programs = self._programs[after.end + 1 if after else 0]
        return self._lock.holding(programs.get, (after, *shapes), link)

    def blueprint(self, shapes: Sequence[Shape], after: Segment | None = None) -> Blueprint:
        """What `program` makes its result from."""

        def plan() -> Blueprint:
            with applying(self._limits), collector_paused():
                return self._plan(shapes, after)

        return self._lock.holding(self._blueprints.get, (after, *shapes), plan)

    def _plan(self, shapes: Sequence[Shape], after: Segment | None) -> Blueprint:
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
        rest = (operations[at] for at in range(start, len(operations)))  # few may be read
        steps, count = self.backend.plan(rest, bindings)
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

        stages, placement = _lay_out(
            steps,
            [arrivals[tensor] for tensor in inputs],
            [bindings.get(tensor, tensor) for tensor in outputs],
            self.backend,
        )
        own = sum(t.nbytes for t in placement.owners if not t.is_constant)
        check_memory(placement.arena_size + own, f"a run of {self.graph.name!r}")
        folded = sum(twin.nbytes for twin in bindings.values() if twin.is_constant)
        lasting = {t: twin for t, twin in bindings.items() if self._last_read.get(t, -1) >= end}
        lasting |= {tensor: arrivals[tensor] for tensor in inputs if not tensor.is_variable}
        return Blueprint(
            inputs, outputs, lasting, placement, start, end, deferred, steps, stages, folded
        )


def lone_program(step: Step, backend: Backend) -> Program:
    """Of one operation that was planned when it was invoked. Its ports are the step's tensors."""
    _check_size(step)
    operands, outputs = dict.fromkeys(step.operation.operands), step.operation.outputs
    inputs = [tensor for tensor in operands if not (tensor.is_constant or tensor.is_variable)]
    stages, placement = _lay_out([step], inputs, outputs, backend)
    check_memory(placement.arena_size, f"a run of {step.source.label}")
    return Blueprint(inputs, outputs, {}, placement, 0, 1, None, [step], stages).linked()


def _lay_out(
    steps: Sequence[Step], inputs: list[Tensor], outputs: Sequence[Tensor], backend: Backend
) -> tuple[Sequence[Step | Stretch], Placement]:
    run, holders, views = share_memory(steps, outputs)
    stages = backend.lower(run, holders, views)
    uses = (tensors for stage in stages for tensors in _uses(stage))
    return stages, place_tensors(uses, inputs + holders, views)


def _weight(program: Program) -> int:
    return min(program.nbytes, _LARGE_BYTES)


def _check_size(step: Step) -> None:
    """Ahead of lowering, whose tables and schedules grow with the tensors."""
    size = sum(tensor.nbytes for tensor in step.operation.outputs)
    check_memory(size, f"{step.source.label}: its outputs")
    check_work(step.source, step.plan)


def _uses(stage: Step | Stretch) -> list[list[Tensor]]:
    if isinstance(stage, Step):
        return [stage.operation.operands + stage.operation.outputs]
    return stage.uses()
