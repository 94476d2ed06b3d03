"""Run a batch of an unfamiliar size in pieces of familiar sizes, since planning takes milliseconds.

That is done only where it provably changes no bit: each step must treat the samples separately,
and sum in an order that does not depend on their number.
"""

from __future__ import annotations

from collections.abc import Iterator

from interp.ir import Tensor
from interp.ops.plan import Alias, Copy, Elementwise, Lookup
from interp.ops.planning import Step
from interp.runtime.program import Program

LARGEST_PIECE = 64

_PER_SAMPLE = {
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "FULLY_CONNECTED",
    "AVERAGE_POOL_2D",
    "MAX_POOL_2D",
    "RESIZE_BILINEAR",
    "RESIZE_NEAREST_NEIGHBOR",
    "MEAN",
    "SUM",
}


def pieces(batch: int) -> Iterator[slice]:
    """Of powers of two."""
    start = 0
    while start < batch:
        size = min(LARGEST_PIECE, 1 << (batch - start).bit_length() - 1)
        yield slice(start, start + size)
        start += size


def separates_samples(single: Program, double: Program) -> bool:
    """Given the programs for a batch of 1 and of 2."""
    ends = [(single.bindings.get(t, t), double.bindings.get(t, t)) for t in single.outputs]
    return (
        single.deferred is None
        and [step.source for step in single.steps] == [step.source for step in double.steps]
        and all(_doubles(one, two) and one.shape[0] == 1 for one, two in ends)
        and all(map(_treats_samples_alike, single.steps, double.steps))
    )


def _treats_samples_alike(single: Step, double: Step) -> bool:
    operation, plan = double.operation, double.plan
    # The shape that an alias is given may follow the batch. No other constant may.
    count = 1 if isinstance(plan, Alias) else None
    pairs = zip(single.operation.operands[:count], operation.operands[:count])
    if not all(one is two if two.is_constant else _doubles(one, two) for one, two in pairs):
        return False
    if not all(map(_doubles, single.operation.outputs, operation.outputs)):
        return False
    computed, result = [t for t in operation.operands if not t.is_constant], operation.outputs[0]
    if isinstance(plan, Elementwise | Lookup):
        return all(tensor.rank == result.rank for tensor in computed)
    if isinstance(plan, Copy):
        return all(
            view.shape[:1] == (2,) and 2 * view.strides[0] == tensor.size
            for move in plan.moves
            for view, tensor in (
                (move.source, operation.operands[move.input]),
                (move.destination, operation.outputs[move.output]),
            )
        )
    if operation.kind in _PER_SAMPLE:
        return computed == operation.operands[:1]
    return isinstance(plan, Alias) or (operation.kind == "SOFTMAX" and result.rank > 1)


def _doubles(one: Tensor, two: Tensor) -> bool:
    return one.rank > 0 and two.shape == (2 * one.shape[0], *one.shape[1:])
