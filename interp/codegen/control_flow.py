"""Plan WHILE and IF as launches, where their shapes are stable and their subgraphs all native.

Any other stays a deferred operation, which Python runs.
"""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lower import Lowered, lower
from interp.codegen.lowering.launched import Launched
from interp.codegen.lowering.map import copy_launch
from interp.codegen.lowering.repeat import conditional, is_heavy, repeated, until_false
from interp.codegen.lowering.site import Packings, temporary
from interp.codegen.target import Target
from interp.errors import Error
from interp.ir import Graph, Operation, Tensor
from interp.ops.counted_loop import counted_loop
from interp.ops.plan import Alias
from interp.ops.planning import Bindings, Step, bind_inputs, plan_stretch
from interp.ops.scatter import UpdateSlice

_LONGEST_COUNTED_CYCLES = 10**9  # Ctrl-C waits for a counted loop to end


class _Body(NamedTuple):
    """A lowered subgraph."""

    work: list[Lowered]
    results: list[Tensor]
    """The tensors whose memory holds the outputs. They may be inputs or constants."""

    @property
    def launches(self) -> list[Launch]:
        return [launch for item in self.work for launch in item.launches]

    @property
    def macs(self) -> int:
        return sum(step.plan.macs for item in self.work for step in item.steps)


@dataclass(frozen=True)
class ControlFlow:
    target: Target
    packings: Packings
    cycles_between_pauses: float = 10**7
    """Any other loop returns to Python this often, so that Ctrl-C and a timeout can stop it."""

    def plan(self, source: Operation, bindings: Bindings) -> Step | None:
        """As `plan_operation`."""
        plan = {"WHILE": self._loop, "IF": self._choice}.get(source.kind)
        if plan is None:
            return None
        operation = bind_inputs(source, bindings)
        # A subgraph that would fail does so when it runs, which may be never.
        with contextlib.suppress(NotNative, Error):
            _expect_ordinary(operation.operands)
            step = Step(operation, plan(operation), source)
            bindings.update(zip(source.outputs, operation.outputs))
            return step
        return None

    def _loop(self, operation: Operation) -> Launched:
        """The outputs hold the values that go from turn to turn."""
        body, starts = operation.options["body_subgraph_index"], operation.operands
        loop, carried = counted_loop(operation), _give_outputs(operation, starts)
        bindings = {
            tensor: start if tensor is result else own
            for tensor, result, start, own in zip(body.inputs, body.outputs, starts, carried)
        }
        steps = loop.plan(bindings) if loop else _all_steps(body, bindings)
        if steps is None:
            raise NotNative("a body that depends on data")
        if [bindings.get(t, t).type for t in body.outputs] != [start.type for start in starts]:
            raise NotNative("shapes that change from turn to turn")
        lowered = self._lower(body, steps, bindings)
        moves = {
            own: result
            for own, result, tensor, output in zip(
                carried, lowered.results, body.inputs, body.outputs
            )
            if tensor is not output
        }
        turn = self._updating_in_place(lowered, moves) + self._assign(moves)
        launches, types = self._assign(dict(zip(carried, starts))), tuple(t.type for t in carried)
        if loop and loop.turns * sum(x.cycles for x in turn) <= _LONGEST_COUNTED_CYCLES:
            launches += repeated(turn, loop.turns, {})
        else:
            launches.append(
                self._tested_loop(operation.options["cond_subgraph_index"], carried, turn)
            )
        return Launched(types, launches, lowered.macs * (loop.turns if loop else 1))

    def _tested_loop(self, condition: Graph, carried: list[Tensor], turn: list[Launch]) -> Launch:
        bindings = dict(zip(condition.inputs, carried))
        test = self._lower(condition, _all_steps(condition, bindings), bindings)
        [verdict] = test.results
        if verdict.size != 1 or is_heavy(turn):
            raise NotNative("a faulty condition, or a body that is worth threads")
        return until_false(test.launches, verdict, turn, self.cycles_between_pauses)

    def _choice(self, operation: Operation) -> Launched:
        (condition, *values), bodies, twins = operation.operands, [], []
        for name in ("else", "then"):
            graph = operation.options[f"{name}_subgraph_index"]
            bindings = dict(zip(graph.inputs, values))
            bodies.append(self._lower(graph, _all_steps(graph, bindings), bindings))
            twins.append([bindings.get(tensor, tensor) for tensor in graph.outputs])
        if any(a.type != b.type for a, b in zip(*twins)) or not operation.outputs:
            raise NotNative("branches that differ in shape")
        if any(is_heavy(body.launches) for body in bodies):
            raise NotNative("a branch that is worth threads")
        outputs, launches = _give_outputs(operation, twins[0]), []
        for wanted, body in zip((False, True), bodies):
            copies = self._assign(dict(zip(outputs, body.results)))
            launches.append(conditional(body.launches + copies, condition, wanted))
        return Launched(tuple(t.type for t in outputs), launches, max(b.macs for b in bodies))

    def _lower(self, graph: Graph, steps: Sequence[Step], bindings: Bindings) -> _Body:
        twins = [bindings.get(tensor, tensor) for tensor in graph.outputs]
        _expect_ordinary(twins)
        views: dict[Tensor, Tensor] = {}
        for operation, plan, _ in steps:
            if any(tensor.is_variable for tensor in (*operation.operands, *operation.outputs)):
                raise NotNative("state")
            if isinstance(plan, Alias):
                source, view = operation.operands[0], operation.outputs[0]
                if source.dtype != view.dtype:
                    raise NotNative("a view of another type")
                views[view] = views.get(source, source)
        work = lower(steps, twins, views, self.target, self.packings)
        lowered = [item for item in work if isinstance(item, Lowered)]
        if len(lowered) < len(work):
            raise NotNative("an operation that is left to cker")
        return _Body(lowered, [views.get(twin, twin) for twin in twins])

    def _updating_in_place(self, body: _Body, moves: dict[Tensor, Tensor]) -> list[Launch]:
        """A list that a turn only updates need not be copied. Takes those out of `moves`."""
        uses = Counter([*body.results, *(t for x in body.launches for t in set(x.tensors))])
        launches, names = [], {}
        for steps, own in body.work:
            if own and isinstance(steps[0].plan, UpdateSlice):
                before, after = own[0].tensors
                if moves.get(before) is after and uses[before] == body.results.count(after) == 1:
                    own, names[after] = own[1:], before
                    del moves[before]
            launches += own
        return [launch.renamed(names) for launch in launches]

    def _assign(self, moves: dict[Tensor, Tensor]) -> list[Launch]:
        """Give each key its value, as if all at once."""
        saved = {t: temporary(t.shape, t.dtype, like=t) for t in moves.values() if t in moves}
        pairs = [*saved.items(), *((saved.get(value, value), key) for key, value in moves.items())]
        return [copy_launch(self.target, *pair) for pair in pairs]


def _all_steps(graph: Graph, bindings: Bindings) -> list[Step]:
    steps, count = plan_stretch(graph.operations, bindings)
    if count < len(graph.operations):
        raise NotNative("a subgraph that depends on data")
    return steps


def _give_outputs(operation: Operation, like: Sequence[Tensor]) -> list[Tensor]:
    """Make the outputs twins with the shapes of these tensors."""
    if any(output.is_variable for output in operation.outputs):
        raise NotNative("state")
    operation.outputs = [
        replace(output, shape=tensor.shape, data=None, dynamic_axes=tensor.dynamic_axes)
        for output, tensor in zip(operation.outputs, like)
    ]
    return operation.outputs


def _expect_ordinary(tensors: Sequence[Tensor]) -> None:
    if any(t.is_variable or t.dtype.kind not in "biuf" or not t.size for t in tensors):
        raise NotNative("state, strings or an empty tensor")
