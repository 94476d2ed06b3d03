"""Collect values into graphs, and call subgraphs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import Graph, Shape, Tensor
from interp.ir.cloning import clone_graph
from interp.passes.importing.trials import declare
from interp.passes.importing.value import Value, multi_op, next_serial

type Body = Callable[..., list[Value]]


def ancestry(results: Sequence[Value], since: int = 0) -> list[Value]:
    """The results and all that they need, oldest first, short of what made the older values."""
    found = dict.fromkeys(results)
    pending = list(found)
    while pending:
        value = pending.pop()
        fresh = [x for x in value.operands if x not in found] if value.serial >= since else []
        found.update(dict.fromkeys(fresh))
        pending += fresh
    return sorted(found, key=lambda value: value.serial)


def collect(
    name: str,
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    effects: Sequence[Value] = (),
    since: int = 0,
) -> Graph:
    values = ancestry([*outputs, *effects], since)
    operations = {v.operation: None for v in values if v.operation and v.serial >= since}
    for index, operation in enumerate(operations):
        operation.index = index
        for tensor in (*operation.outputs, *operation.operands):
            tensor.name = tensor.name or f"{operation.kind.lower()}_{index}"
    return Graph(name, [v.tensor for v in inputs], [v.tensor for v in outputs], list(operations))


def branch(condition: Value, if_true: Body, if_false: Body) -> list[Value]:
    if condition.is_constant:
        return if_true() if condition.data().item() else if_false()
    since = next_serial()
    first, second = if_true(), if_false()
    if [value.rank for value in first] != [value.rank for value in second]:
        raise UnsupportedError("the branches' results differ in rank")
    captured = _captured([*first, *second], since)
    return multi_op(
        "IF",
        [condition, *captured],
        [value.dtype for value in first],
        [_common(a.signature, b.signature) for a, b in zip(first, second)],
        then_subgraph_index=clone_graph(collect("then", captured, first, since=since)),
        else_subgraph_index=clone_graph(collect("else", captured, second, since=since)),
    )


def repeat(condition: Callable[..., Value], body: Body, state: Sequence[Value]) -> list[Value]:
    """`while condition(*state): state = body(*state)`. The state's axes may change in size."""
    signatures = [value.signature for value in state]
    while True:
        since = next_serial()
        parameters = list(map(_parameter, state, signatures))
        results = body(*parameters)
        if [value.rank for value in results] != [value.rank for value in state]:
            raise UnsupportedError("a loop's state changes in rank")
        widened = [_common(old, new.signature) for old, new in zip(signatures, results)]
        if widened == signatures:
            break
        signatures = widened
    goes_on = condition(*parameters)
    captured = _captured([goes_on, *results], since)
    inputs = [*parameters, *captured]
    return multi_op(
        "WHILE",
        [*state, *captured],
        [value.dtype for value in inputs],
        [value.signature for value in inputs],
        cond_subgraph_index=clone_graph(collect("condition", inputs, [goes_on], since=since)),
        body_subgraph_index=clone_graph(collect("body", inputs, results + captured, since=since)),
    )[: len(state)]


def _parameter(start: Value, signature: Shape) -> Value:
    tensor = Tensor("state", start.dtype, ())
    twins = declare(tensor, signature)
    if start.twins and signature == start.signature:
        twins = {trial: replace(twin, data=None) for trial, twin in start.twins.items()}
        tensor.shape = start.tensor.shape
    return Value(tensor, twins)


def _captured(results: Sequence[Value], since: int) -> list[Value]:
    return [v for v in ancestry(results, since) if v.serial < since and not v.is_constant]


def _common(first: Shape, second: Shape) -> Shape:
    return tuple(np.where(np.equal(first, second), first, -1).astype(int).tolist())
