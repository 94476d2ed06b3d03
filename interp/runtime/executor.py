"""Runs a model's graphs for one session, from program to program."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from interp.ir import Array, Graph, Operation, Shape
from interp.limits import applying
from interp.ops.plan import Arrays
from interp.runtime.deadline import check_deadline
from interp.runtime.engine import Engine
from interp.runtime.instance import Instance
from interp.runtime.loops import Turn
from interp.runtime.preparer import Invocation, Preparer
from interp.runtime.program import Program
from interp.runtime.recent import RecentValues
from interp.runtime.relay import Leg, buffers
from interp.runtime.state import State

# For each place in a graph where a program starts. A loop whose shapes grow needs many small ones.
_LARGE_INSTANCES_KEPT = 8
_LARGE_BYTES = 2 << 20


class Executor:
    """The `Context` that deferred operations are given."""

    def __init__(self, engine: Engine, state: State) -> None:
        self.engine = engine
        self.state = state
        self.resources = state.resources
        self._recent: defaultdict[tuple[Graph, int], RecentValues[Instance | Leg]] = defaultdict(
            _new_cache
        )
        self._turns: defaultdict[tuple[Graph, Graph], RecentValues[Turn]] = defaultdict(_new_cache)

    def call(self, graph: Graph, inputs: Sequence[Array]) -> list[Array]:
        """Run a graph on inputs of its dtypes, and of any shapes that it can be planned for."""
        runner = self.runner(graph, [array.shape for array in inputs])
        check_deadline()
        return runner.compute(inputs)

    def loop(self, condition: Graph, body: Graph, values: Sequence[Array]) -> Sequence[Array]:
        """It stays in Python, where Ctrl-C can stop one that never ends."""
        turn = self.turn(condition, body, [value.shape for value in values], is_odd=False)
        turn.take(values)
        while turn.goes_on():
            turn = turn.advance()
        return turn.values

    def turn(self, condition: Graph, body: Graph, shapes: Sequence[Shape], is_odd: bool) -> Turn:
        make = functools.partial(Turn, self, condition, body, shapes, is_odd)
        return self._turns[condition, body].get((is_odd, *shapes), make)

    def runner(self, graph: Graph, shapes: Sequence[Shape]) -> Instance | Leg:
        """What computes the whole graph for inputs of these shapes."""

        def make() -> Instance | Leg:
            instance = self.new_instance(self.program(graph, shapes))
            if instance.program.deferred:
                return self.first_leg(graph, instance, shapes)
            return instance

        return self._recent[graph, 0].get(tuple(shapes), make)

    def first_leg(self, graph: Graph, instance: Instance, shapes: Sequence[Shape]) -> Leg:
        return Leg(self, graph, instance, buffers(graph.inputs, shapes), {})

    def leg_after(self, graph: Graph, leg: Leg, shapes: Sequence[Shape]) -> Leg:
        """Where its deferred operation has given outputs of these shapes."""

        def make() -> Leg:
            instance = self.new_instance(self.program(graph, shapes, leg.program))
            return leg.followed_by(instance, shapes)

        following = self._recent[graph, leg.program.end + 1].get((leg, *shapes), make)
        assert isinstance(following, Leg)
        return following

    def program(
        self, graph: Graph, shapes: Sequence[Shape], after: Program | None = None
    ) -> Program:
        return self.engine.planners[graph].program(shapes, after)

    def new_instance(self, program: Program, arena: Array | None = None) -> Instance:
        with applying(self.engine.limits):
            return Instance(program, self.state, arena)

    def invocation(self, source: Operation, operation: Operation, operands: Arrays) -> Invocation:
        return Preparer(self, source, operation, operands).invocation()


def _new_cache() -> RecentValues[Any]:
    capacity = _LARGE_INSTANCES_KEPT * _LARGE_BYTES
    return RecentValues(capacity, lambda value: min(value.nbytes, _LARGE_BYTES))
