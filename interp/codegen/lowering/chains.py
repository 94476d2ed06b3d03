"""Turn elementwise steps into a chain, in the cheapest form that gives the same bits."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from interp.codegen.emit import xp
from interp.codegen.emit.assembly import Assembly
from interp.codegen.emit.function import Function
from interp.codegen.emit.tables import TABLE_SIZE
from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.launch import At
from interp.codegen.lowering.float_product import as_float_product
from interp.codegen.lowering.linear_sum import as_linear_sum
from interp.codegen.lowering.site import constant, constant_data
from interp.codegen.target import Target
from interp.ir import Array, DType, Tensor
from interp.ops.plan import Elementwise, Formula, Lookup
from interp.ops.planning import Step, invoke

_MOST_OPERANDS = 64  # each has code of its own


class ChainPlan(NamedTuple):
    chain: Chain
    inputs: list[Tensor]
    tables: tuple[At, ...]
    """The argument for the chain's tables, if it has any."""


def is_link(step: Step, target: Target) -> bool:
    """Whether the step is elementwise, and its formula uses only what can be emitted."""
    if isinstance(step.plan, Elementwise):
        dtypes = tuple(tensor.dtype for tensor in step.operation.operands)
        return len(dtypes) <= _MOST_OPERANDS and can_emit(step.plan.formula, dtypes, target)
    return isinstance(step.plan, Lookup) and step.plan.table.itemsize == 1


@functools.lru_cache(1024)
def can_emit(formula: Formula, dtypes: tuple[DType, ...], target: Target) -> bool:
    function = Function(Assembly(), "trial", target, pointers=1, sizes=0)
    try:
        formula(*(function.parameters[0].view(dtype).load() for dtype in dtypes), xp=xp)
    except NotNative:
        return False
    return True


def plan_chain(steps: Sequence[Step], first_inputs: Sequence[Tensor] = ()) -> ChainPlan:
    results = [step.operation.outputs[0] for step in steps]
    read = [tensor for step in steps for tensor in step.operation.operands if tensor not in results]
    inputs = list(dict.fromkeys([*first_inputs, *read]))
    varying = [tensor for tensor in inputs if not (tensor.is_constant and tensor.size == 1)]
    if steps and len(varying) == 1 and _is_bytes(varying[0]) and _is_bytes(results[-1]):
        link = Link(None, (0,), results[-1].dtype)
        return ChainPlan(Chain((link,)), varying, (constant(_tabulate(steps, varying[0])),))

    positions = {tensor: position for position, tensor in enumerate(inputs + results)}
    links, tables = [], []
    for step, result in zip(steps, results):
        if isinstance(step.plan, Lookup):
            tables.append(step.plan.table.view(np.uint8))
        operands = tuple(positions[tensor] for tensor in step.operation.operands)
        links.append(Link(_formula_of(step), operands, result.dtype))
    return ChainPlan(Chain(tuple(links)), inputs, (constant(np.stack(tables)),) if tables else ())


def _formula_of(step: Step) -> Formula | None:
    if not isinstance(step.plan, Elementwise):
        return None
    formula = step.plan.formula
    return as_linear_sum(formula) or as_float_product(formula) or formula


def _is_bytes(tensor: Tensor) -> bool:
    return tensor.dtype in (np.int8, np.uint8)


def _tabulate(steps: Sequence[Step], source: Tensor) -> Array:
    """Whatever depends on a single byte is one table, which `cker` fills."""
    values = {source: np.arange(TABLE_SIZE, dtype=np.uint8).view(source.dtype)}
    for operation, plan, _ in steps:
        arrays = [
            values[tensor] if tensor in values else constant_data(tensor).reshape(())
            for tensor in operation.operands
        ]
        result = values[operation.outputs[0]] = np.empty(TABLE_SIZE, operation.outputs[0].dtype)
        invoke(operation, plan, arrays, [result])
    return result
