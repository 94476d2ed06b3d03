"""BATCH_NORM, whose operands, outputs and `training` flag choose among its modes."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from cker.normalization import inverse_deviation, running_average
from interp.ir import TensorType
from interp.ops.custom_options import real_option
from interp.ops.node import Node
from interp.ops.normalization import (
    EPSILON,
    Grouping,
    Normalize,
    Parameter,
    channel_shape,
    epsilon_of,
    whole_option,
)
from interp.ops.plan import Arrays, Plan
from interp.ops.registry import operator

_ROLES = ("mean", "variance", "scale", "shift", "inverse_deviation")


@dataclass(frozen=True, eq=False)
class NormalizeAndRecord(Plan):
    """Normalise, and hand on statistics: to the outputs after the first, and to variables."""

    normalize: Normalize
    running: tuple[Parameter, ...]
    """The running mean and variance, if there are any to move towards the batch's."""
    momentum: float
    updates_running: bool
    inverse_variable: Parameter | None

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        statistics = self.normalize.statistics(inputs)
        self.normalize.apply(statistics, inputs, outputs[0])
        inverse = inverse_deviation(statistics.variance, epsilon=self.normalize.epsilon)
        averages = [
            running_average(old.of(inputs).ravel(), batch.ravel(), self.momentum)
            for old, batch in zip(self.running, statistics)
        ]
        recorded = [*averages, inverse] if len(outputs) > 2 else [inverse]
        for output, values in zip(outputs[1:], recorded):
            output.flat = values
        if self.updates_running:
            for variable, values in zip(self.running, averages):
                inputs[variable.position].flat = values
        if self.inverse_variable:
            inputs[self.inverse_variable.position].flat = inverse


@operator(
    "BATCH_NORM",
    inputs=("input", *(f"{role}?" for role in _ROLES)),
    outputs=(1, 2, 3, 4),
    options=EPSILON | {"momentum": 0.9, "training": False, "axis": -1},
    types=(np.float32,),
)
def batch_norm(node: Node) -> Plan:
    x, training = node.input("input"), bool(node.options["training"])
    axis = node.axis(whole_option(node, "axis"), x.rank)
    momentum = real_option(node, "momentum", 0, 1)
    mean, variance, scale, shift, inverse = map(partial(_per_channel, node, axis), _ROLES)
    given = (mean, variance) if mean and variance else None
    _check_mode(node, training)
    channels = x.shape[axis]
    normalize = Normalize(
        (x.type,),
        grouping=Grouping(1, math.prod(x.shape[:axis]), channels, math.prod(x.shape[axis + 1 :])),
        statistics_shape=channel_shape(x, axis),
        epsilon=epsilon_of(node),
        gamma=scale,
        beta=shift,
        stored=None if training else given,
    )
    running = given if training and given else ()
    updates_running = bool(running) and node.input("mean").is_variable
    if len(node.outputs) == 1 and not updates_running and not inverse:
        return normalize
    outputs = (x.type, *[TensorType((channels,), x.dtype)] * (len(node.outputs) - 1))
    return NormalizeAndRecord(outputs, normalize, running, momentum, updates_running, inverse)


def _per_channel(node: Node, axis: int, role: str) -> Parameter | None:
    x, tensor = node.input("input"), node.optional(role)
    if tensor is None:
        return None
    node.expect_dtype(tensor, np.float32)
    channels = x.shape[axis]
    if tensor.size != channels or channels not in tensor.shape:
        expected = f"shape ({channels},), or that with further axes of 1"
        raise node.mismatch(tensor, expected, tensor.shape)
    return Parameter(1 + _ROLES.index(role), channel_shape(x, axis))


def _check_mode(node: Node, training: bool) -> None:
    mean, variance, inverse = map(node.optional, ("mean", "variance", "inverse_deviation"))
    if (mean is None) != (variance is None):
        raise node.error("expected both a mean and a variance, or neither")
    if mean and variance and mean.is_variable != variance.is_variable:
        raise node.error("expected the mean and the variance both to be variables, or neither")
    if inverse and not inverse.is_variable:
        raise node.mismatch(inverse, "a variable", "a tensor that cannot be written")
    if len(node.outputs) > 2 and not (training and mean):
        raise node.error("running statistics are outputs only in training, given the old ones")
