"""Turn resource variables into variable tensors, so that a streaming model is one stretch.

CALL_ONCE { ASSIGN_VARIABLE(VAR_HANDLE(), constant) }      v: a variable that starts as constant
x = READ_VARIABLE(VAR_HANDLE())                       ->   x = COPY_VARIABLE(v)
ASSIGN_VARIABLE(VAR_HANDLE(), y)                           v = COPY_VARIABLE(y)
"""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from interp.errors import ModelError
from interp.ir import Graph, Module, Operation, Tensor
from interp.ops.checking import check_module
from interp.ops.resources import Variable
from interp.passes.calls import graphs_with_unsure_inputs
from interp.passes.resources.uses import Resource, Use, replace_operations, resources

_ACCESSES = ("READ_VARIABLE", "ASSIGN_VARIABLE")


class _Promotion(NamedTuple):
    tensor: Tensor
    reads: list[Use]
    assignments: list[Use]
    obsolete: list[Operation]
    """The handles, and any assignment that the tensor starts with."""


def promote_variables(module: Module) -> None:
    variables = resources(module, "VAR_HANDLE", Variable.of, _ACCESSES)
    promotions = list(filter(None, map(_promotion, variables)))
    if not promotions:
        return
    originals = {graph: graph.operations for graph in module.graphs}
    # Which shapes are fixed shows only once the reads have shapes, and may depend on other reads.
    while len(steady := _try_reads(module, originals, promotions)) < len(promotions):
        promotions = steady
    for promotion in promotions:
        assignments = [operation for _, operation in promotion.assignments]
        changes = {op: _copy(op, op.operands[1], promotion.tensor) for op in assignments}
        replace_operations(module, changes | dict.fromkeys(promotion.obsolete))


def _promotion(variable: Resource[Variable]) -> _Promotion | None:
    first = variable.first.operation
    if first.kind != "ASSIGN_VARIABLE":
        return None
    value = first.operands[1]
    reads, assignments = (
        [use for use in variable.later if use.operation.kind == kind] for kind in _ACCESSES
    )
    if any(operation.outputs[0].dtype != value.dtype for _, operation in reads):
        return None
    tensor = replace(value, name=str(variable.key), is_variable=True, index=None)
    if variable.is_initialized and value.is_constant:
        return _Promotion(tensor, reads, assignments, [*variable.handles, first])
    if variable.is_initialized or value.dynamic_axes or value.dtype.hasobject:
        return None
    tensor.data = None  # nothing reads what it starts with
    return _Promotion(tensor, reads, [variable.first, *assignments], variable.handles)


def _try_reads(
    module: Module, originals: Mapping[Graph, list[Operation]], promotions: Sequence[_Promotion]
) -> list[_Promotion]:
    """Replace the reads, and return the promotions whose assignments then keep their type."""
    for graph, operations in originals.items():
        graph.operations = operations
    reads = {op: _copy(op, p.tensor, op.outputs[0]) for p in promotions for _, op in p.reads}
    replace_operations(module, reads)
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


def _copy(original: Operation, source: Tensor, destination: Tensor) -> Operation:
    return Operation("COPY_VARIABLE", [source], [destination], origins=(original,))
