"""Who reaches each resource, and which access is certain to come first."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from interp.ir import Graph, Module, Operation, Tensor
from interp.ir.tensor import RESOURCE
from interp.passes.calls import entry_graphs, reachable


class Use(NamedTuple):
    graph: Graph
    operation: Operation


class Resource[Key](NamedTuple):
    key: Key
    handles: list[Operation]
    first: Use
    """The access that runs before any other."""
    later: list[Use]
    is_initialized: bool
    """Whether CALL_ONCE makes the first access. If not, it comes first in every run."""


def resources[Key](
    module: Module, maker: str, key_of: Callable[[Operation], Key], accessors: Collection[str]
) -> Iterator[Resource[Key]]:
    """Those whose handles come from a `maker` and go only to `accessors`, in a known order."""
    for key, uses in _uses(module, maker, key_of).items():
        handles = [use.operation for use in uses if use.operation.kind == maker]
        accesses = [use for use in uses if use.operation.kind != maker]
        if any(use.operation.kind not in accessors for use in accesses):
            continue
        initializing = _initializing_access(module, accesses)
        if initializing or len({use.graph for use in accesses}) == 1:
            first = initializing or accesses[0]
            later = [use for use in accesses if use is not first]
            yield Resource(key, handles, first, later, initializing is not None)


def replace_operations(module: Module, changes: Mapping[Operation, Operation | None]) -> None:
    for graph in module.graphs:
        graph.operations = list(filter(None, (changes.get(op, op) for op in graph.operations)))


def _uses[Key](
    module: Module, maker: str, key_of: Callable[[Operation], Key]
) -> dict[Key, list[Use]]:
    """The operations that make or take each handle, unless a graph gives it out."""
    uses: defaultdict[Key, list[Use]] = defaultdict(list)
    given_out = set()
    for graph in module.graphs:
        handles: dict[Tensor, Key] = {}
        for operation in graph.operations:
            if operation.kind == maker:
                handles[operation.outputs[0]] = key_of(operation)
            for tensor in handles.keys() & {*operation.operands, *operation.outputs}:
                uses[handles[tensor]].append(Use(graph, operation))
        given_out |= {handles[tensor] for tensor in graph.outputs if tensor in handles}
    return {key: found for key, found in uses.items() if key not in given_out}


def _initializing_access(module: Module, accesses: Sequence[Use]) -> Use | None:
    """The one that CALL_ONCE makes before any other, if there is one."""
    graphs = {use.graph for use in accesses}
    users = [entry for entry in entry_graphs(module) if not graphs.isdisjoint(reachable([entry]))]
    openings = [_opening_initializers(entry) for entry in users]
    early = [use for use in accesses if any(use.graph in reachable(each) for each in openings)]
    is_certain = len(early) == 1 and all(early[0].graph in each for each in openings)
    return early[0] if is_certain else None


def _opening_initializers(graph: Graph) -> list[Graph]:
    """What the graph calls once before it can have reached any resource."""
    initializers: list[Graph] = []
    for operation in graph.operations:
        if operation.kind == "CALL_ONCE":
            initializers += operation.subgraphs()
        elif any(t.dtype == RESOURCE for t in operation.operands) or any(operation.subgraphs()):
            break
    return initializers
