"""Runs a model's graphs for one session, from program to program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cker.types import DataError
from interp.errors import ExecutionError, ModelError
from interp.ir import Array, Graph, Module, Operation, Tensor
from interp.ir.tensor import dtype_name
from interp.limits import applying, current_limits
from interp.ops.plan import Deferred
from interp.ops.planning import evaluate
from interp.runtime.backend import Backend
from interp.runtime.deadline import check_deadline
from interp.runtime.instance import Instance
from interp.runtime.preparer import Preparer
from interp.runtime.program import Planner, Program, RecentValues
from interp.runtime.state import State

_INSTANCES_KEPT = 8  # for each place in a graph where a program starts; each holds an arena


class Engine:
    """A checked module on a backend: all that the sessions of a model share."""

    def __init__(
        self, module: Module, backend: Backend, originals: Mapping[Graph, Graph] | None = None
    ) -> None:
        """It keeps the limits that apply now."""
        self.limits = current_limits()
        self.module = module
        self.originals = originals or {}
        """A copy of each graph as it was before the passes, if any have run."""
        self.backend = backend
        self.planners = {graph: Planner(graph, backend) for graph in module.graphs}


class Executor:
    """The `Context` that deferred operations are given."""

    def __init__(self, engine: Engine, state: State) -> None:
        self.engine = engine
        self.state = state
        self.resources = state.resources
        self._preparers: defaultdict[Operation, Preparer] = defaultdict(Preparer)
        self._instances: defaultdict[tuple[Graph, int], RecentValues[Instance]] = defaultdict(
            lambda: RecentValues(_INSTANCES_KEPT)
        )

    def instance(self, graph: Graph, program: Program) -> Instance:
        return self._instances[graph, program.start].get(
            program, lambda: self.new_instance(program)
        )

    def new_instance(self, program: Program, arena: Array | None = None) -> Instance:
        with applying(self.engine.limits):
            return Instance(program, self.state, arena)

    def call(self, graph: Graph, inputs: Sequence[Array]) -> list[Array]:
        """Run a graph on inputs of any shape that it can be planned for. Returns fresh arrays."""
        if [array.dtype for array in inputs] != [tensor.dtype for tensor in graph.inputs]:
            expected = ", ".join(dtype_name(tensor.dtype) for tensor in graph.inputs)
            found = ", ".join(dtype_name(array.dtype) for array in inputs)
            raise ModelError(f"graph {graph.name!r}: expected ({expected}), found ({found})")
        program = self.engine.planners[graph].program([array.shape for array in inputs])
        first = self.instance(graph, program)
        check_deadline()
        return (
            self.call_in_parts(graph, first, inputs) if program.deferred else first.compute(inputs)
        )

    def call_in_parts(self, graph: Graph, first: Instance, inputs: Sequence[Array]) -> list[Array]:
        """Run a graph whose first program ends at a deferred operation."""
        with applying(self.engine.limits):
            return self._run_parts(graph, first, inputs)

    def _run_parts(self, graph: Graph, first: Instance, inputs: Sequence[Array]) -> list[Array]:
        program = first.program
        values = dict(zip(graph.inputs, inputs))

        def value_of(tensor: Tensor) -> Array:
            twin = program.bindings.get(tensor, tensor)
            if twin.is_variable:
                return self.state.variable(twin)
            return np.asarray(values[tensor] if twin.data is None else twin.data, order="C")

        while True:
            if program.steps:
                instance = self.instance(graph, program) if program.start else first
                arrays = [values[tensor] for tensor in program.inputs]
                values.update(zip(program.outputs, instance.compute(arrays)))
            operation = program.deferred
            if operation is None:
                return [value_of(tensor).copy() for tensor in graph.outputs]
            results = self._invoke(
                operation, [value_of(t) if t else None for t in operation.inputs]
            )
            values.update(zip(operation.outputs, results))
            shapes = [result.shape for result in results]
            program = self.engine.planners[graph].program(shapes, after=program)

    def _invoke(self, source: Operation, arrays: Sequence[Array | None]) -> Sequence[Array]:
        """Plan an operation now that all its inputs are known, and run it."""
        check_deadline()
        operation, plan = self._preparers[source].prepared(source, arrays)
        if not isinstance(plan, Deferred):
            return evaluate(operation, plan, arrays)
        try:
            with np.errstate(all="ignore"):
                results = [np.asarray(result) for result in plan.run(self, arrays)]
        except DataError as error:
            raise ExecutionError(f"{operation.label}: {error}") from None
        # What follows was checked, and will be compiled, for the declared types.
        if [result.dtype for result in results] != [tensor.dtype for tensor in source.outputs]:
            found = ", ".join(dtype_name(result.dtype) for result in results)
            raise ModelError(f"{operation.label}: its outputs are not declared as ({found})")
        return results
