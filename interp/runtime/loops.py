"""The turns of a WHILE that runs from Python."""

import contextlib
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from interp.errors import Error, ExecutionError
from interp.ir import Array, Graph, Shape
from interp.runtime.relay import Leg, buffers

if TYPE_CHECKING:
    from interp.runtime.executor import Executor


class Turn:
    """A loop's condition and body for values of some shapes, which both read in the same buffers.

    Odd and even turns have buffers of their own, so that one can write to those of the next.
    """

    def __init__(
        self,
        executor: Executor,
        condition: Graph,
        body: Graph,
        shapes: Sequence[Shape],
        is_odd: bool,
    ) -> None:
        self._executor, self._graphs, self._is_odd = executor, (condition, body), is_odd
        self.values = list(buffers(body.inputs, shapes).values())
        self._test = self._first_leg(condition)
        self.nbytes = self._test.nbytes
        with contextlib.suppress(Error):  # the body need not suit the values that end the loop
            self.nbytes += executor.engine.planners[body].program(shapes).footprint

    def take(self, values: Sequence[Array]) -> None:
        for own, value in zip(self.values, values):
            own[...] = value

    def goes_on(self) -> bool:
        [verdict] = self._test.finish()
        if verdict.size != 1:
            name = self._graphs[0].name
            raise ExecutionError(f"graph {name!r}: expected one value, found {verdict.shape}")
        return bool(verdict)

    def advance(self) -> Turn:
        """Run the body, and return the turn that has its results."""
        body, following = self._body
        results = body.finish()
        if following is None:
            following = self._next(results)
            following.take(results)
        return following

    @functools.cached_property
    def _body(self) -> tuple[Leg, Turn | None]:
        """With the turn that it writes to, unless data decides which that is."""
        leg = self._first_leg(self._graphs[1])
        if leg.program.deferred:
            return leg, None
        following = self._next(leg.instance.outputs)
        for slot, array in enumerate(following.values, len(leg.program.inputs)):
            leg.instance.bind(slot, array)
        return leg, following

    def _next(self, values: Sequence[Array]) -> Turn:
        return self._executor.turn(*self._graphs, [x.shape for x in values], not self._is_odd)

    def _first_leg(self, graph: Graph) -> Leg:
        executor = self._executor
        instance = executor.new_instance(executor.program(graph, [x.shape for x in self.values]))
        return Leg(executor, graph, instance, dict(zip(graph.inputs, self.values)), {})
