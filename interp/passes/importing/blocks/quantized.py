"""Fold float operations that lie between dequantising and quantising into integer ones.

Everything is stored as int8, so that either type of activation meets per-channel weights.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from interp.ir import Array, Operation, Quantization, Tensor
from interp.passes.importing.value import Value, as_value, op

_MOVES = ("TRANSPOSE", "RESHAPE", "SQUEEZE", "EXPAND_DIMS")
# They leave stored values as they are. The lowest one pads a maximum, and the zero point the rest.
_SELECTIONS = (*_MOVES, "STRIDED_SLICE", "PAD", "PADV2", "MAX_POOL_2D", "RESIZE_NEAREST_NEIGHBOR")
_CHANNEL_AXES = {"CONV_2D": 0, "FULLY_CONNECTED": 0, "DEPTHWISE_CONV_2D": 3}
_COMPUTED_OPERANDS = {"ADD": 2, "SUB": 2, "MUL": 2, "BATCH_MATMUL": 2, "MEAN": 1}
_FUSING = (*_CHANNEL_AXES, "ADD", "SUB", "MUL")


def dequantized(stored: Value) -> Value:
    """It is left unevaluated even for a constant, whose integers a layer may yet use."""
    output = Tensor("", np.dtype(np.float32), stored.tensor.shape)
    if not stored.is_constant:
        return op("DEQUANTIZE", stored, dtype=np.float32)
    return Value(output, {}, Operation("DEQUANTIZE", [stored.tensor], [output]), [stored])


def quantized(x: Value, target: Quantization) -> Value:
    """x as int8, computed from integers where that is possible."""
    folded = _computed_as_integers(x, target, "NONE")
    if folded is not None:
        return folded
    # QUANTIZE rounds a tie away from zero, and the sources round it to even.
    rounded = op("ROUND", x / target.scale) * target.scale
    return op("QUANTIZE", rounded, dtype=np.int8, quantization=target)


def _computed_as_integers(x: Value, target: Quantization, activation: str) -> Value | None:
    stored = _stored(x)
    if stored is not None and activation == "NONE":
        return _requantized(stored, target)
    if x.kind in (*_MOVES, "RELU") and x.operation:
        inner = _computed_as_integers(
            x.operands[0], target, "RELU" if x.kind == "RELU" else activation
        )
        return inner if inner is None or x.kind == "RELU" else _redone(x, [inner], target)
    if activation != "NONE" and x.kind not in _FUSING:
        return None
    options = {"fused_activation_function": activation} if x.kind in _FUSING else {}
    if x.kind in _CHANNEL_AXES:
        return _layer(x, target, options)
    count = len(x.operands) if x.kind == "CONCATENATION" else _COMPUTED_OPERANDS.get(x.kind or "")
    operands = [each for each in map(_stored, x.operands[: count or 0]) if each is not None]
    if len(operands) != count:
        return None
    if x.kind == "CONCATENATION":
        operands = [_requantized(each, target) for each in operands]
    return _redone(x, operands, target, **options)


def _stored(x: Value) -> Value | None:
    """The integers that x is dequantised from, if they have one scale."""
    if x.kind == "DEQUANTIZE":
        return x.operands[0] if _quantization(x.operands[0]).per_tensor else None
    inner = _stored(x.operands[0]) if x.kind in _SELECTIONS else None
    if inner is None:
        return None
    own = _quantization(inner)
    if x.kind != "PADV2":
        return _redone(x, [inner], own)
    fill = x.operands[2]
    if not (fill.is_constant and fill.data() == -math.inf):
        return None
    return _redone(x, [inner, x.operands[1], _constant(np.array(-128, np.int8), own)], own)


def _layer(y: Value, target: Quantization, options: dict[str, Any]) -> Value | None:
    given, weights, *bias = y.operands
    x, filters = _stored(given), _stored_weights(weights, _CHANNEL_AXES[y.kind or ""])
    if x is None or filters is None or not all(each.is_constant for each in bias):
        return None
    scales = _quantization(filters).scales * np.float32(_quantization(x).scale)
    counts = [np.rint(each.data() / scales.astype(np.float64)) for each in bias]
    if not all((abs(each) < 2**31).all() for each in counts):
        return None
    biases = [_constant(each.astype(np.int32), Quantization.of(scales)) for each in counts]
    return _redone(y, [x, filters, *biases], target, **options)


def _stored_weights(weights: Value, axis: int) -> Value | None:
    """As symmetric int8, with one scale or one for each index along `axis`."""
    moves = []
    while weights.kind in _MOVES:
        moves.append(weights)
        weights = weights.operands[0]
    if weights.kind != "DEQUANTIZE" or not weights.operands[0].is_constant:
        return None
    [stored] = weights.operands
    own = _quantization(stored)
    spread = own.scales.reshape(-1, *[1] * (0 if own.per_tensor else stored.rank - 1 - own.axis))
    arrays = [stored.data(), np.broadcast_to(spread, stored.signature)]
    for move in reversed(moves):
        arrays = [_redone(move, [as_value(array)], None).data() for array in arrays]
    scales = np.moveaxis(arrays[1], axis, 0).reshape(arrays[1].shape[axis], -1)
    if own.zero_points.any() or (scales != scales[:, :1]).any():
        return None
    return _constant(arrays[0], own if own.per_tensor else Quantization.of(scales[:, 0], 0, axis))


def _requantized(stored: Value, target: Quantization) -> Value:
    return (
        stored if _quantization(stored) == target else op("QUANTIZE", stored, quantization=target)
    )


def _redone(y: Value, first: Sequence[Value], target: Quantization | None, **options: Any) -> Value:
    """The operation that gives y, with others in place of its first operands."""
    assert y.operation
    operands = [*first, *y.operands[len(first) :]]
    absent = [None] * (len(y.operation.inputs) - len(operands))
    settings = y.operation.options | options
    return op(
        y.operation.kind, *operands, *absent, quantization=target, signature=y.signature, **settings
    )


def _constant(data: Array, quantization: Quantization) -> Value:
    return Value(Tensor.constant("", data, quantization))


def _quantization(stored: Value) -> Quantization:
    assert stored.tensor.quantization
    return stored.tensor.quantization
