"""The normalisations. Those that are spelled with arithmetic are left to the optimiser."""

from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import Operation
from interp.passes.importing.blocks import norms
from interp.passes.importing.blocks.movement import flatten, reshape, tile
from interp.passes.importing.registry import converts, converts_pattern
from interp.passes.importing.value import Value

_OPERANDS = "x, scale, shift, mean, variance, epsilon=%epsilon"
_FLOAT32 = Literal[1]

converts_pattern(
    f"y = onnx::BatchNormalization({_OPERANDS}, momentum=*, training_mode=0)",
    f"y = onnx::BatchNormalization({_OPERANDS}, momentum=*)",  # before opset 14
)(norms.batch_norm)

converts_pattern(
    f"y, running_mean, running_variance = "
    f"onnx::BatchNormalization({_OPERANDS}, momentum=%momentum, training_mode=1)",
    f"y = onnx::BatchNormalization({_OPERANDS}, momentum=%momentum, training_mode=1)",
)(norms.train_batch_norm)

converts_pattern(
    "y = onnx::InstanceNormalization(x, scale, shift, epsilon=%epsilon)",
)(norms.instance_norm)

converts("onnx::LRN")(norms.local_response)


@converts_pattern("""
    grouped = onnx::Reshape(x, groups: const, ...)
    normalized = onnx::InstanceNormalization(grouped, scale, shift, epsilon=%epsilon)
    y = onnx::Reshape(normalized, onnx::Shape(x) | onnx::Shape(x, start=0), ...)
""")
def group_norm_from_instance_norm(
    x: Value, groups: Value, scale: Value, shift: Value, epsilon: float, normalized: Value
) -> Value:
    """How PyTorch writes a GroupNorm."""
    count, channels = scale.extent(0), x.signature[1] if x.rank > 1 else -1
    if groups.data().tolist() != [0, count, -1] or channels < 0 or channels % count:
        return reshape(normalized, x.sizes)
    return norms.group_norm(x, count, _by_channel(scale, x), _by_channel(shift, x), epsilon)


@converts("onnx::GroupNormalization")
def group_norm(
    x: Value,
    scale: Value,
    shift: Value,
    *,
    num_groups: int,
    epsilon: float,
    stash_type: _FLOAT32 = 1,
    node: Operation,
) -> Value:
    if node.version < 21:
        scale, shift = _by_channel(scale, x), _by_channel(shift, x)
    return norms.group_norm(x, num_groups, scale, shift, epsilon)


@converts("onnx::LayerNormalization", widens="nothing")
def layer_norm(
    x: Value,
    scale: Value,
    shift: Value | None = None,
    *,
    axis: int,
    epsilon: float,
    stash_type: _FLOAT32,
) -> list[Value]:
    """The statistics stay in float32."""
    if x.dtype.itemsize > 4:
        raise UnsupportedError(f"{x.dtype} is not supported")
    gamma, beta = (None if each is None else each.cast(np.float32) for each in (scale, shift))
    y, *statistics = norms.layer_norm(x.cast(np.float32), axis, gamma, beta, epsilon)
    return [y.cast(x.dtype), *statistics]


@converts("onnx::RMSNormalization")
def rms_norm(x: Value, scale: Value, *, axis: int, epsilon: float, stash_type: _FLOAT32) -> Value:
    return norms.rms_norm(x, axis, scale, epsilon)


def _by_channel(by_group: Value, x: Value) -> Value:
    return flatten(tile(by_group.unsqueeze(1), [1, x.extent(1) // by_group.extent(0)]))
