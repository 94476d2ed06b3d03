"""Fused activations, as the range that an operator clamps its results to."""

import math

import numpy as np

from cker.fixed_point import round_half_away
from cker.types import UNBOUNDED as UNBOUNDED
from cker.types import Clamp
from interp.ir import Tensor
from interp.ops.node import Node

ACTIVATION_BOUNDS: dict[str, Clamp] = {
    "NONE": UNBOUNDED,
    "RELU": (0.0, math.inf),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU6": (0.0, 6.0),
}
FUSED_ACTIVATION = {"fused_activation_function": "NONE"}


def activation_range(node: Node) -> Clamp:
    """The bounds of the node's fused activation, in its output's stored values."""
    name = node.options.get("fused_activation_function", "NONE")
    if name not in ACTIVATION_BOUNDS:
        raise node.unsupported(f"the fused activation {name!r} is not supported")
    return stored_range(node, node.output, ACTIVATION_BOUNDS[name])


def stored_range(node: Node, tensor: Tensor, bounds: Clamp = UNBOUNDED) -> Clamp:
    """Real bounds in the tensor's stored values: for an integer type, ints within that type."""
    if tensor.dtype.kind not in "iu":
        return bounds
    # Wider integers are plain numbers, whatever scale they carry.
    if tensor.quantization is not None and tensor.dtype.itemsize <= 2 and bounds != UNBOUNDED:
        quantization = node.quantization(tensor)
        steps = round_half_away(np.array(bounds, np.float32) / np.float32(quantization.scale))
        low, high = (float(step) + quantization.zero_point for step in steps)
    else:
        low, high = bounds
    limits = np.iinfo(tensor.dtype)
    return int(min(max(low, limits.min), limits.max)), int(max(min(high, limits.max), limits.min))
