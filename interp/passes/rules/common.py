"""What several families of rules share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from interp.errors import ModelError
from interp.ir import Array, Operation, Shape, Tensor
from interp.ops.registry import operator_of
from interp.passes.draft import Draft

RESHAPES = "RESHAPE|SQUEEZE|EXPAND_DIMS"
NORMALIZATIONS = "INSTANCE_NORM|BATCH_NORM|LAYER_NORM|GROUP_NORM|RMS_NORM"
UNARY = (
    "ABS|CEIL|COS|ELU|EXP|FLOOR|GELU|HARD_SWISH|LEAKY_RELU|LOG|LOGISTIC|NEG|RELU|RELU6|RELU_0_TO_1"
    "|RELU_N1_TO_1|ROUND|RSQRT|SIGN|SIN|SQRT|SQUARE|SWISH|TANH"
)

_ANY_SIZE = 1_000_003  # a prime, so that it is no product of other sizes


def option(operation: Operation, name: str) -> Any:
    return operation.options.get(name, operator_of(operation).defaults[name])


def activation_of(operation: Operation) -> str:
    return str(operation.options.get("fused_activation_function", "NONE"))


def values(constant: Tensor) -> Array:
    assert constant.data is not None
    return constant.data


def integers(constant: Tensor) -> Shape:
    return tuple(values(constant).reshape(-1).tolist())


def axes_of(constant: Tensor, rank: int) -> Shape:
    """The distinct axes that a constant names, from the front and in order."""
    return tuple(sorted({axis % rank for axis in integers(constant)}))


def padded_to(rank: int, shape: Shape) -> Shape:
    """The shape as broadcasting sees it."""
    return (1,) * (rank - len(shape)) + shape


def merged_size(sizes: Sequence[int]) -> int:
    """The size of one axis made of these, or -1 if it is dynamic."""
    return -1 if -1 in sizes else math.prod(sizes)


def extent(sizes: Sequence[int]) -> int:
    """A count of elements for comparing, in which a dynamic size matches no static one."""
    return math.prod(_ANY_SIZE if n < 0 else n for n in sizes)


def is_expressible(signature: Sequence[int]) -> bool:
    """Whether a RESHAPE to this shape, which has -1 on its dynamic axes, needs no size computed."""
    unknowns = signature.count(-1)
    return unknowns == 0 or (unknowns == 1 and 0 not in signature)


def reshape(draft: Draft, x: Tensor, signature: Sequence[int]) -> Tensor:
    if x.shape_signature == tuple(signature):
        return x
    if not is_expressible(signature):
        raise ModelError(f"a constant cannot give the shape {tuple(signature)}")
    return draft.op("RESHAPE", x, np.array(signature, np.int32))


def varies_only_along(axis: int, operand: Tensor, x: Tensor) -> bool:
    """Whether `operand` broadcasts to the shape of `x` as one value, or one for each channel."""
    if operand.rank > x.rank or x.rank == 0 or axis % x.rank in x.dynamic_axes:
        return False
    sizes = enumerate(padded_to(x.rank, operand.shape_signature))
    return all(n == 1 or (i == axis % x.rank and n == x.shape[axis]) for i, n in sizes)


def per_channel(constant: Tensor, x: Tensor, axis: int = -1) -> Array | None:
    """The constant as a float64 vector along one axis of `x`, if it is one and is finite."""
    if not varies_only_along(axis, constant, x) or not np.isfinite(values(constant)).all():
        return None
    return np.broadcast_to(values(constant).reshape(-1).astype(np.float64), x.shape[axis])
