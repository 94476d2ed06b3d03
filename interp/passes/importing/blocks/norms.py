"""The normalisations, over channels-first values."""

import numpy as np

from interp.limits import current_limits
from interp.passes.importing.blocks.movement import cut, extend, flatten, reshape
from interp.passes.importing.blocks.reductions import reduce
from interp.passes.importing.value import Value, multi_op, op


def batch_norm(
    x: Value,
    mean: Value | None,
    variance: Value | None,
    scale: Value | None,
    shift: Value | None,
    epsilon: float,
) -> Value:
    """Without a mean and a variance it is in training mode, and takes the batch's own."""
    operands = _channels_last(x), mean, variance, scale, shift
    return _channels_first(op("BATCH_NORM", *operands, epsilon=epsilon, training=mean is None), x)


def train_batch_norm(
    x: Value,
    mean: Value,
    variance: Value,
    scale: Value | None,
    shift: Value | None,
    epsilon: float,
    momentum: float,
) -> list[Value]:
    """The result, and the running mean and variance in ONNX's conventions."""
    operands = _channels_last(x), mean, variance, scale, shift
    options = {"epsilon": epsilon, "momentum": momentum, "training": True}
    signatures = [each.signature for each in operands[:3]]
    y, *running = multi_op("BATCH_NORM", operands, [np.float32] * 3, signatures, **options)
    return [_channels_first(y, x), *running]


def instance_norm(x: Value, scale: Value | None, shift: Value | None, epsilon: float) -> Value:
    if x.rank == 3:
        return instance_norm(x.unsqueeze(2), scale, shift, epsilon).squeeze(2)
    if x.rank != 4:
        return reshape(instance_norm(flatten(x, 2), scale, shift, epsilon), x.sizes)
    return _channels_first(op("INSTANCE_NORM", _channels_last(x), scale, shift, epsilon=epsilon), x)


def group_norm(
    x: Value, groups: int, scale: Value | None, shift: Value | None, epsilon: float
) -> Value:
    y = op("GROUP_NORM", _channels_last(x), scale, shift, groups=groups, epsilon=epsilon)
    return _channels_first(y, x)


def layer_norm(
    x: Value, axis: int, scale: Value | None, shift: Value | None, epsilon: float
) -> list[Value]:
    """The result, the mean and the inverse deviation."""
    axes = range(x.axis(axis), x.rank)
    y = op("LAYER_NORM", x, scale, shift, axis=axes[0] - x.rank, epsilon=epsilon)
    mean = reduce("MEAN", x, axes)
    variance = reduce("MEAN", op("SQUARED_DIFFERENCE", x, mean), axes)
    return [y, mean, op("RSQRT", variance + epsilon)]


def rms_norm(x: Value, axis: int, scale: Value | None, epsilon: float) -> Value:
    if x.axis(axis) == x.rank - 1:
        return op("RMS_NORM", x, scale, epsilon=epsilon)
    y = reshape(op("RMS_NORM", flatten(x, x.axis(axis)), epsilon=epsilon), x.sizes)
    return y if scale is None else y * scale


def local_response(x: Value, size: int, alpha: float, beta: float, bias: float) -> Value:
    """TFLite's window is centred, so an even one, which reaches further ahead, is summed here."""
    image = _channels_last(x)
    if size % 2 and x.rank == 4:
        kind, radius = "LOCAL_RESPONSE_NORMALIZATION", size // 2
        return _channels_first(
            op(kind, image, radius=radius, alpha=alpha / size, beta=beta, bias=bias), x
        )
    current_limits().check("operations", size, "its size")
    squares = extend(image * image, [(0, 0)] * (x.rank - 1) + [((size - 1) // 2, size // 2)])
    total = op("ADD_N", *(cut(squares, -1, at, at + x.sizes[1]) for at in range(size)))
    return _channels_first(image / (total * (alpha / size) + bias) ** beta, x)


def _channels_last(x: Value) -> Value:
    return x.move_axis(1, -1) if x.rank > 1 else x.unsqueeze(1)


def _channels_first(y: Value, x: Value) -> Value:
    """Undo `_channels_last(x)` on a result."""
    return y.move_axis(-1, 1) if x.rank > 1 else y.squeeze(1)
