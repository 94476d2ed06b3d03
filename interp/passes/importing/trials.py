"""Find which axes are dynamic, by planning each operation for several sizes of the inputs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from interp.errors import ExecutionError, ModelError, UnsupportedError
from interp.ir import Operation, Shape, Tensor
from interp.ops.planning import plan_operation


class Trial(NamedTuple):
    """A size for the dynamic axes that lead an input, such as a batch, and one for all others."""

    leading: int
    inner: int


# The first that the whole model takes gives the placeholders. The extremes expose clamps.
TRIALS = (Trial(1, 64), Trial(1, 256), Trial(3, 32), Trial(2, 1), Trial(128, 320))

type Twins = Mapping[Trial, Tensor]
"""A tensor as each trial that gets so far plans it. Empty where no size can affect it."""


def twins_of(tensor: Tensor) -> Twins:
    """For a tensor that no plan describes. A placeholder of 1 marks a leading axis."""

    def sized(trial: Trial) -> Tensor:
        sizes = zip(tensor.shape, tensor.shape_signature)
        shape = (
            mark if mark >= 0 else trial.leading if n == 1 else trial.inner for n, mark in sizes
        )
        return replace(tensor, shape=tuple(shape))

    return {trial: sized(trial) for trial in TRIALS} if tensor.dynamic_axes else {}


def declare(tensor: Tensor, signature: Shape) -> Twins:
    tensor.shape = tuple(map(abs, signature))
    tensor.dynamic_axes = frozenset(axis for axis, n in enumerate(signature) if n < 0)
    return twins_of(tensor)


def infer(
    operation: Operation, operands: Sequence[Twins], fallback: Sequence[Shape] | None
) -> list[Twins]:
    """Set the outputs' shapes, and their values if they are constant.

    Where only a run can tell, they get the signatures in `fallback`, or else dynamic axes only.
    """
    varying = [(tensor, twins) for tensor, twins in zip(operation.operands, operands) if twins]
    if not varying and (step := plan_operation(operation, {})):
        for tensor, planned in zip(operation.outputs, step.operation.outputs):
            tensor.shape, tensor.data = planned.shape, planned.data
        return [{} for _ in operation.outputs]
    results = _plan_trials(operation, varying) if varying else {}
    if not _tell_sizes_apart(results):
        signatures = fallback or [(-1,) * _rank(operation)] * len(operation.outputs)
        return list(map(declare, operation.outputs, signatures))
    found: list[Twins] = [dict(zip(results, planned)) for planned in zip(*results.values())]
    for tensor, twins in zip(operation.outputs, found):
        sizes = list(zip(*(twin.shape for twin in twins.values())))
        tensor.shape = tuple(each[0] for each in sizes)
        tensor.dynamic_axes = frozenset(i for i, each in enumerate(sizes) if len(set(each)) > 1)
    return found


def _plan_trials(
    operation: Operation, varying: Sequence[tuple[Tensor, Twins]]
) -> dict[Trial, list[Tensor]]:
    results = {}
    for trial in TRIALS:
        if all(trial in twins for _, twins in varying):
            try:
                step = plan_operation(operation, {x: twins[trial] for x, twins in varying})
            except UnsupportedError:
                raise
            except ModelError, ExecutionError:  # the model does not take these sizes
                continue
            if step:
                results[trial] = step.operation.outputs
    return results


def _tell_sizes_apart(trials: Collection[Trial]) -> bool:
    return len({t.leading for t in trials}) > 1 and len({t.inner for t in trials}) > 1


def _rank(operation: Operation) -> int:
    if operation.kind in _RANKS:
        return _RANKS[operation.kind](operation, *operation.operands)
    if operation.options.get("keep_dims") is False:
        return operation.operands[0].rank - operation.operands[1].size
    return max(tensor.rank for tensor in operation.operands)


_RANKS: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("RESHAPE", "BROADCAST_TO"), lambda _, x, shape: shape.size),
    **dict.fromkeys(("PACK", "EXPAND_DIMS", "ONE_HOT"), lambda _, x, *rest: x.rank + 1),
    **dict.fromkeys(("ARG_MAX", "ARG_MIN"), lambda _, x, axis: x.rank - 1),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD", "FULLY_CONNECTED"), lambda _, x, *rest: x.rank),
    "RANGE": lambda *_: 1,
    "SQUEEZE": lambda op, x: x.rank - len(op.options["squeeze_dims"]),
    "STRIDED_SLICE": lambda op, x, *_: x.rank - op.options["shrink_axis_mask"].bit_count(),
    "GATHER": lambda op, x, indices: x.rank + indices.rank - 1 - op.options["batch_dims"],
}
