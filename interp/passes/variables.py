"""Turn resource variables into variable tensors, so that a streaming model is one stretch.

    CALL_ONCE { ASSIGN_VARIABLE(VAR_HANDLE(), constant) }      v: a variable that starts as constant
    x = READ_VARIABLE(VAR_HANDLE())                       ->   x = COPY_VARIABLE(v)
    ASSIGN_VARIABLE(VAR_HANDLE(), y)                           v = COPY_VARIABLE(y)

No other runtime knows the result, so this is for loading only.
"""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from interp.errors import ModelError
from interp.ir import Graph, Module, Operation, Tensor
from interp.ops.checking import check_module
from interp.ops.registry import is_stateful
from interp.ops.resources import Variable
from interp.passes.calls import entry_graphs, graphs_with_unsure_inputs, reachable, update_graphs

_ACCESSES = ("READ_VARIABLE", "ASSIGN_VARIABLE")


class _Use(NamedTuple):
    graph: Graph
    operation: Operation


class _Promotion(NamedTuple):
    tensor: Tensor
    reads: list[_Use]
    assignments: list[_Use]
    obsolete: list[Operation]
    """The handles and the first assignment."""


def promote_variables(module: Module) -> None:
    """Rewrite a checked module in place."""
    entries = entry_graphs(module)
    found = (_promotion(module, name, uses) for name, uses in _uses(module).items())
    promotions = [promotion for promotion in found if promotion]
    if not promotions:
        return
    originals = {graph: graph.operations for graph in module.graphs}
    # Which shapes are fixed shows only once the reads have shapes, and may depend on other reads.
    while len(steady := _try_reads(module, originals, promotions)) < len(promotions):
        promotions = steady
    for promotion in promotions:
        assignments = [operation for _, operation in promotion.assignments]
        changes = {op: _copy(op, op.operands[1], promotion.tensor) for op in assignments}
        _replace(module.graphs, changes | dict.fromkeys(promotion.obsolete))
    idle = (op for g in module.graphs for op in g.operations if _is_idle_call_once(op))
    _replace(module.graphs, dict.fromkeys(idle))
    update_graphs(module, entries)


def _uses(module: Module) -> dict[Variable, list[_Use]]:
    """The operations that make or take each variable's handle, unless a graph gives it out."""
    uses: defaultdict[Variable, list[_Use]] = defaultdict(list)
    given_out = set()
    for graph in module.graphs:
        handles: dict[Tensor, Variable] = {}
        for operation in graph.operations:
            if operation.kind == "VAR_HANDLE":
                handles[operation.outputs[0]] = Variable.of(operation)
            for tensor in handles.keys() & {*operation.operands, *operation.outputs}:
                uses[handles[tensor]].append(_Use(graph, operation))
        given_out |= {handles[tensor] for tensor in graph.outputs if tensor in handles}
    return {variable: found for variable, found in uses.items() if variable not in given_out}


def _promotion(module: Module, variable: Variable, uses: Sequence[_Use]) -> _Promotion | None:
    accesses = [use for use in uses if use.operation.kind != "VAR_HANDLE"]
    if any(operation.kind not in _ACCESSES for _, operation in accesses):
        return None
    first = _first_assignment(module, accesses)
    if first is None:
        return None
    value = first.operation.operands[1]
    reads, assignments = (
        [use for use in accesses if use.operation.kind == kind and use is not first]
        for kind in _ACCESSES
    )
    if any(operation.outputs[0].dtype != value.dtype for _, operation in reads):
        return None
    tensor = replace(value, name=str(variable), is_variable=True, index=None)
    handles = [operation for _, operation in uses if operation.kind == "VAR_HANDLE"]
    return _Promotion(tensor, reads, assignments, [*handles, first.operation])


def _first_assignment(module: Module, accesses: Sequence[_Use]) -> _Use | None:
    """The constant that CALL_ONCE assigns before any other access, if it does."""
    graphs = {use.graph for use in accesses}
    users = [entry for entry in entry_graphs(module) if not graphs.isdisjoint(reachable([entry]))]
    openings = [_opening_initializers(entry) for entry in users]
    early = [use for use in accesses if any(use.graph in reachable(each) for each in openings)]
    if len(early) != 1 or not all(early[0].graph in each for each in openings):
        return None
    operation = early[0].operation
    is_constant = operation.kind == "ASSIGN_VARIABLE" and operation.operands[1].is_constant
    return early[0] if is_constant else None


def _opening_initializers(graph: Graph) -> list[Graph]:
    """What the graph calls once before it can have reached any variable."""
    initializers: list[Graph] = []
    for operation in graph.operations:
        if operation.kind == "CALL_ONCE":
            initializers += operation.subgraphs()
        elif operation.kind in _ACCESSES or any(operation.subgraphs()):
            break
    return initializers


def _try_reads(
    module: Module, originals: Mapping[Graph, list[Operation]], promotions: Sequence[_Promotion]
) -> list[_Promotion]:
    """Replace the reads, and return the promotions whose assignments then keep their type."""
    for graph, operations in originals.items():
        graph.operations = operations
    reads = {op: _copy(op, p.tensor, op.outputs[0]) for p in promotions for _, op in p.reads}
    _replace(module.graphs, reads)
    with contextlib.suppress(ModelError):  # a first value need not suit what reads later ones
        check_module(module)
        unsure = graphs_with_unsure_inputs(module)
        return [promotion for promotion in promotions if _is_steady(promotion, unsure)]
    return []


def _is_steady(promotion: _Promotion, unsure: Collection[Graph]) -> bool:
    values = [(graph, operation.operands[1]) for graph, operation in promotion.assignments]
    return all(
        graph not in unsure
        and value.shape_is_known
        and (value.shape_signature, value.dtype) == promotion.tensor.type
        for graph, value in values
    )


def _is_idle_call_once(operation: Operation) -> bool:
    return operation.kind == "CALL_ONCE" and not any(
        is_stateful(inner) for graph in operation.subgraphs() for inner in graph.operations
    )


def _copy(original: Operation, source: Tensor, destination: Tensor) -> Operation:
    return Operation("COPY_VARIABLE", [source], [destination], origins=(original,))


def _replace(graphs: Sequence[Graph], changes: Mapping[Operation, Operation | None]) -> None:
    for graph in graphs:
        graph.operations = list(filter(None, (changes.get(op, op) for op in graph.operations)))
