"""What a graph will do when it runs: each operation's backend and work, and the memory needed."""

import contextlib
from dataclasses import dataclass

from interp.errors import Error
from interp.ir import Graph, Operation
from interp.ops.planning import Step
from interp.runtime.engine import Engine


@dataclass(frozen=True)
class OperationSummary:
    operation: Operation
    backend: str
    """`native`, `reference`, or `unplanned` where that depends on shapes that only a run gives."""
    macs: int = 0


@dataclass(frozen=True)
class Summary:
    """For the shapes stored in the model."""

    operations: list[OperationSummary]
    arena_bytes: int

    @property
    def macs(self) -> int:
        return sum(operation.macs for operation in self.operations)


def summarize(engine: Engine, graph: Graph) -> Summary:
    planner, backend = engine.planners[graph], engine.backend
    found: dict[Operation, OperationSummary] = {}
    arena_bytes, blueprint, given = 0, None, graph.inputs
    # A placeholder shape may not suit the operations that follow it.
    with contextlib.suppress(Error):
        while True:
            blueprint = planner.blueprint([tensor.shape for tensor in given], after=blueprint)
            arena_bytes += blueprint.arena_size
            macs = {step.source: step.plan.macs for step in blueprint.steps}
            left_to_cker = {stage.source for stage in blueprint.stages if isinstance(stage, Step)}
            for operation in graph.operations[blueprint.start : blueprint.end + 1]:
                on_cker = operation in left_to_cker or operation is blueprint.deferred
                name = "reference" if on_cker else backend.name
                found[operation] = OperationSummary(operation, name, macs.get(operation, 0))
            if blueprint.deferred is None:
                break
            given = blueprint.deferred.outputs
    operations = [found.get(op) or OperationSummary(op, "unplanned") for op in graph.operations]
    return Summary(operations, arena_bytes)
