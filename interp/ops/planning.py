"""Plan operations for inputs of known shape, folding whatever those shapes make constant."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cker.types import DataError
from interp.errors import ExecutionError, ModelError
from interp.ir import Array, DType, Operation, Shape, Tensor
from interp.ir.tensor import describe_type, dtype_name
from interp.limits import MAX_ELEMENTS, MAX_RANK, check_memory, current_budget, current_limits
from interp.ops.node import NeedsData
from interp.ops.plan import Alias, Arrays, Copy, Deferred, Known, Plan
from interp.ops.registry import is_stateful, operator_of

type Bindings = dict[Tensor, Tensor]
"""Maps a graph's tensor to its twin, which has the planned shape and any value that is known."""

# A fold that makes more bytes than this out of few, as FILL and TILE do, is left to the run.
_LARGEST_EXPANSION = 1 << 20
_LARGEST_UNCOUNTED_FOLD = 4 << 10  # bytes


class Step(NamedTuple):
    """A planned operation. Its tensors are twins, and `source` is the graph's own operation."""

    operation: Operation
    plan: Plan
    source: Operation

    @classmethod
    def of(cls, operation: Operation, plan: Plan, source: Operation) -> Step:
        if plan.state:
            operation = operation.reading([*operation.inputs, plan.state])
        return cls(operation, plan, source)


def bind_inputs(operation: Operation, bindings: Bindings) -> Operation:
    inputs = [tensor and bindings.get(tensor, tensor) for tensor in operation.inputs]
    return operation.reading(inputs)


def plan_operation(source: Operation, bindings: Bindings) -> Step | None:
    """Plan one operation and bind its outputs. None if that has to wait for the data."""
    operation = bind_inputs(source, bindings)
    try:
        plan = operator_of(operation).prepare(operation)
    except NeedsData:
        return None
    if isinstance(plan, Deferred):
        return None
    operation.outputs = typed_outputs(operation, plan)
    if _folds(operation, plan):
        values = evaluate(operation, plan, [tensor and tensor.data for tensor in operation.inputs])
        for tensor, value in zip(operation.outputs, values):
            tensor.data = value
            if value.nbytes > _LARGEST_UNCOUNTED_FOLD:
                current_budget().hold(value, value.nbytes, f"the constants up to {source.label}")
    bindings.update(zip(source.outputs, operation.outputs))
    return Step.of(operation, plan, source)


def plan_stretch(
    operations: Iterable[Operation],
    bindings: Bindings,
    otherwise: Callable[[Operation, Bindings], Step | None] = lambda *_: None,
) -> tuple[list[Step], int]:
    """Plan up to the first operation that needs data. Returns what must run, and the count read.

    `otherwise` may plan such an operation after all, in the way of `plan_operation`.
    """
    steps: list[Step] = []
    count = 0
    for operation in operations:
        step = plan_operation(operation, bindings) or otherwise(operation, bindings)
        if step is None:
            break
        outputs, count = step.operation.outputs, count + 1
        if not (outputs and all(tensor.is_constant for tensor in outputs)):
            steps.append(step)
    return steps, count


def typed_outputs(operation: Operation, plan: Plan) -> list[Tensor]:
    """Twins of the outputs with the plan's shapes, once the plan is seen to fit the operation."""
    if len(plan.outputs) != len(operation.outputs):
        expected, found = len(plan.outputs), len(operation.outputs)
        raise ModelError(f"{operation.label}: expected {expected} output(s), found {found}")
    twins = []
    for tensor, (shape, dtype) in zip(operation.outputs, plan.outputs):
        if problem := _misfit(tensor, shape, dtype):
            raise ModelError(f"{operation.label}: output {tensor.name!r}{problem}")
        twins.append(tensor if tensor.is_variable else tensor.twin(shape))
    if isinstance(plan, Copy):
        _check_bounds(operation, plan, twins)
    return twins


def invoker(operation: Operation) -> Callable[[Operation, Plan, Arrays, Arrays], None]:
    """Work on strings cannot overflow, and takes less time than it does to quieten numpy."""
    kinds = {tensor.dtype.kind for tensor in (*operation.operands, *operation.outputs)}
    return _invoke if "O" in kinds and "f" not in kinds else invoke


def _invoke(operation: Operation, plan: Plan, inputs: Arrays, outputs: Arrays) -> None:
    try:
        plan.invoke(inputs, outputs)
    except DataError as error:
        raise ExecutionError(f"{operation.label}: {error}") from None


invoke = np.errstate(all="ignore")(_invoke)
"""Run a plan on `cker`. Overflow and NaN are results like any other, so numpy stays quiet."""


def evaluate(operation: Operation, plan: Plan, inputs: Arrays) -> list[Array]:
    """Run a plan into arrays of its own."""
    size = sum(math.prod(shape) * dtype.itemsize for shape, dtype in plan.outputs)
    check_memory(size, f"{operation.label}: its outputs")
    check_work(operation, plan)
    outputs = [np.empty(shape, dtype) for shape, dtype in plan.outputs]
    invoke(operation, plan, inputs, outputs)
    return outputs


def check_work(operation: Operation, plan: Plan) -> None:
    if work := plan.work:
        current_limits().check("work", work, f"{operation.label}: its work")


def _misfit(tensor: Tensor, shape: Shape, dtype: DType) -> str | None:
    if dtype != tensor.dtype:
        return f": expected {dtype_name(dtype)}, found {dtype_name(tensor.dtype)}"
    if len(shape) > MAX_RANK:
        return f": its rank of {len(shape)} is above the limit of {MAX_RANK}"
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        return f" would have the shape {shape}"
    if tensor.is_variable and shape != tensor.shape:
        return (
            f": expected {describe_type(dtype, shape)}, found {describe_type(dtype, tensor.shape)}"
        )
    return None


def _folds(operation: Operation, plan: Plan) -> bool:
    if isinstance(plan, Known):
        return True
    if not all(tensor.is_constant for tensor in operation.operands) or is_stateful(operation):
        return False
    given = sum(tensor.size for tensor in operation.operands)
    made = sum(tensor.size for tensor in operation.outputs)
    return isinstance(plan, Alias) or made <= max(given, _LARGEST_EXPANSION)


def _check_bounds(operation: Operation, plan: Copy, outputs: Sequence[Tensor]) -> None:
    """Neither backend checks a strided access, so no view gets past here unproved."""
    for move in plan.moves:
        source = operation.inputs[move.input]
        if not (
            source
            and move.source.shape == move.destination.shape
            and move.source.fits(source.size)
            and move.destination.fits(outputs[move.output].size)
        ):
            raise ModelError(f"{operation.label}: it would reach outside its operands")
