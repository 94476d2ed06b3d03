"""Which graphs of a module call which, and with what shapes."""

from collections.abc import Collection, Iterable, Sequence

from interp.ir import Graph, Module, Operation, Tensor


def entry_graphs(module: Module) -> list[Graph]:
    """The graphs that a user may run: the first, the signatures', and any that nothing calls."""
    called = {callee for _, callee in _calls(module)}
    named = {module.main, *(signature.graph for signature in module.signatures)}
    return [graph for graph in module.graphs if graph in named or graph not in called]


def reachable(graphs: Iterable[Graph]) -> Collection[Graph]:
    reached = dict.fromkeys(graphs)
    pending = list(reached)
    for graph in pending:
        callees = (callee for call in graph.operations for callee in call.subgraphs())
        fresh = {callee: None for callee in callees if callee not in reached}
        reached |= fresh
        pending += fresh
    return reached


def update_graphs(module: Module, entries: list[Graph]) -> None:
    """Drop the graphs that are no longer called, and add those that now are."""
    live = reachable(entries)
    module.graphs = [graph for graph in dict.fromkeys([*module.graphs, *live]) if graph in live]


def graphs_with_unsure_inputs(module: Module) -> Collection[Graph]:
    """Those that a call may give other shapes than they declare."""
    return reachable(callee for call, callee in _calls(module) if not _fits(call, callee))


def _calls(module: Module) -> list[tuple[Operation, Graph]]:
    callers = module.graphs if len(module.graphs) > 1 else []
    operations = (operation for graph in callers for operation in graph.operations)
    return [(call, callee) for call in operations for callee in call.subgraphs()]


def _fits(call: Operation, callee: Graph) -> bool:
    def are_as_declared(given: Sequence[Tensor]) -> bool:
        pairs = zip(reversed(given), reversed(callee.inputs))  # IF's first operand is its own
        return all(a.shape_is_known and a.shape_signature == b.shape_signature for a, b in pairs)

    body = call.options.get("body_subgraph_index")
    return are_as_declared(call.operands) and (body is None or are_as_declared(body.outputs))
