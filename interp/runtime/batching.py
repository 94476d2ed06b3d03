"""Run a batch of an unfamiliar size in pieces of familiar sizes, since planning takes milliseconds.

That is done only where it provably changes no bit: each step must treat the samples separately,
and sum in an order that does not depend on their number.
"""

from collections.abc import Iterator

from interp.ir import Tensor
from interp.ops.plan import Alias, Copy, Elementwise, Lookup
from interp.ops.planning import Step
from interp.runtime.program import Blueprint

# Each has to be planned, so they are few. They are multiples of the rows of most tiles.
_PIECE_SIZES = (48, 6, 1)
TRIAL_SIZES = (1, 6)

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


def pieces(batch: int) -> Iterator[tuple[int, range]]:
    """Each size that is needed, and where the pieces of that size start."""
    start = 0
    for size in _PIECE_SIZES:
        if starts := range(start, batch - size + 1, size):
            yield size, starts
            start = starts[-1] + size


def separates_samples(single: Blueprint, several: Blueprint) -> bool:
    """Given those for the two `TRIAL_SIZES`."""
    ends = [(single.bindings.get(t, t), several.bindings.get(t, t)) for t in single.outputs]
    return (
        single.deferred is None
        and [step.source for step in single.steps] == [step.source for step in several.steps]
        and all(_multiplies(one, many) and one.shape[0] == 1 for one, many in ends)
        and all(map(_treats_samples_alike, single.steps, several.steps))
    )


def _treats_samples_alike(single: Step, several: Step) -> bool:
    operation, plan = several.operation, several.plan
    # The shape that an alias is given may follow the batch. No other constant may.
    count = 1 if isinstance(plan, Alias) else None
    pairs = zip(single.operation.operands[:count], operation.operands[:count])
    if not all(one is many if many.is_constant else _multiplies(one, many) for one, many in pairs):
        return False
    if not all(map(_multiplies, single.operation.outputs, operation.outputs)):
        return False
    computed, result = [t for t in operation.operands if not t.is_constant], operation.outputs[0]
    if isinstance(plan, Elementwise | Lookup):
        return all(tensor.rank == result.rank for tensor in computed)
    if isinstance(plan, Copy):
        return all(
            view.shape[:1] == TRIAL_SIZES[1:] and view.shape[0] * view.strides[0] == tensor.size
            for move in plan.moves
            for view, tensor in (
                (move.source, operation.operands[move.input]),
                (move.destination, operation.outputs[move.output]),
            )
        )
    if operation.kind in _PER_SAMPLE:
        return computed == operation.operands[:1]
    return isinstance(plan, Alias) or (operation.kind == "SOFTMAX" and result.rank > 1)


def _multiplies(one: Tensor, many: Tensor) -> bool:
    return one.rank > 0 and many.shape == (TRIAL_SIZES[1] * one.shape[0], *one.shape[1:])
