"""The plan that all normalisations share, and those that take statistics from each sample."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cker import arithmetic
from cker.normalization import Moments, moments, scale_and_shift, standardized
from interp.ir import Array, Shape, Tensor
from interp.ops.activation import FUSED_ACTIVATION, UNBOUNDED, activation_range
from interp.ops.custom_options import real_option
from interp.ops.node import Node
from interp.ops.plan import Arrays, Formula, Plan
from interp.ops.registry import operator

EPSILON = {"epsilon": 1e-5}
_OPERANDS = ("input", "gamma?", "beta?")
_TYPES = (np.float32,)


class Grouping(NamedTuple):
    """A shape for x in which each sample and group has statistics over positions and members."""

    samples: int
    positions: int
    groups: int
    members: int


class Parameter(NamedTuple):
    """One of the inputs, and the shape in which it broadcasts against x."""

    position: int
    shape: Shape

    def of(self, inputs: Arrays) -> Array:
        return np.reshape(inputs[self.position], self.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Normalize(Plan):
    """y = activation((x - mean) / sqrt(variance + epsilon) * gamma + beta)."""

    grouping: Grouping
    statistics_shape: Shape
    """How the statistics broadcast against x, once each is repeated as often as fills this."""
    epsilon: float
    gamma: Parameter | None
    beta: Parameter | None
    centred: bool = True
    """If not, the mean counts as zero."""
    stored: tuple[Parameter, Parameter] | None = None
    """A mean and a variance to use in place of x's own."""
    activation: Formula | None = None

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size:
            self.apply(self.statistics(inputs), inputs, outputs[0])

    def statistics(self, inputs: Arrays) -> Moments:
        """In the shape (samples, 1, groups, 1)."""
        if self.stored:
            return Moments(*(each.of(inputs).reshape(1, 1, -1, 1) for each in self.stored))
        return moments(inputs[0].reshape(self.grouping), (1, 3), self.centred)

    def apply(self, statistics: Moments, inputs: Arrays, output: Array) -> None:
        y = standardized(inputs[0].reshape(self.grouping), statistics, self.epsilon)
        gamma, beta = (each.of(inputs) if each else None for each in (self.gamma, self.beta))
        output[...] = y.reshape(inputs[0].shape)
        scale_and_shift(output, gamma, beta)
        if self.activation:
            output[...] = self.activation(output)


@operator("INSTANCE_NORM", inputs=_OPERANDS, options=EPSILON | FUSED_ACTIVATION, types=_TYPES)
def instance_norm(node: Node) -> Normalize:
    """Rank 4 is channels-last. Rank 3 is channels-first, as Circle has it."""
    shape = node.expect_rank(node.input("input"), 3, 4)
    axis = 3 if len(shape) == 4 else 1
    return _by_channel_groups(node, axis, shape[axis], _fused_activation(node))


@operator("GROUP_NORM", inputs=_OPERANDS, options=EPSILON | {"groups": 1, "axis": -1}, types=_TYPES)
def group_norm(node: Node) -> Normalize:
    x, groups = node.input("input"), whole_option(node, "groups")
    axis = node.axis(whole_option(node, "axis"), x.rank)
    if axis == 0 or axis not in (1, x.rank - 1):
        raise node.error(f"the channels must follow the batch or come last, not on axis {axis}")
    if groups < 1 or x.shape[axis] % groups:
        raise node.error(f"{x.shape[axis]} channels do not make {groups} equal groups")
    return _by_channel_groups(node, axis, groups)


@operator("LAYER_NORM", inputs=_OPERANDS, options=EPSILON | {"axis": -1}, types=_TYPES)
def layer_norm(node: Node) -> Normalize:
    return _over_last_axes(node, whole_option(node, "axis"), centred=True)


@operator("RMS_NORM", inputs=_OPERANDS, options=EPSILON, types=_TYPES)
def rms_norm(node: Node) -> Normalize:
    return _over_last_axes(node, -1, centred=False)


def whole_option(node: Node, name: str) -> int:
    """No schema types these options, so a file may hold anything."""
    value = node.options[name]
    if not isinstance(value, int | np.integer):
        raise node.error(f"expected an integer for {name}, found {value!r}")
    return int(value)


def epsilon_of(node: Node) -> float:
    return real_option(node, "epsilon", 0, float(np.finfo(np.float32).max))


def channel_shape(x: Tensor, axis: int) -> Shape:
    """The shape in which a vector of the channels broadcasts against x."""
    return x.shape[axis : axis + 1] + (1,) * (x.rank - 1 - axis)


def _by_channel_groups(
    node: Node, axis: int, groups: int, activation: Formula | None = None
) -> Normalize:
    x = node.input("input")
    members = math.prod(x.shape[axis:]) // (groups or 1)
    statistics_shape = tuple(n if i in (0, axis) else 1 for i, n in enumerate(x.shape))
    # One sample may meet the parameters of several, as an image meets styles.
    batches = [tensor.shape[0] for tensor in node.operation.operands if tensor.rank == x.rank]
    batch = next((n for n in batches if n != 1), 1)
    largest = (batch, *statistics_shape[1:])
    gamma, beta = (_parameter(node, role, largest, axis) for role in ("gamma", "beta"))
    return Normalize(
        (x.type._replace(shape=(batch, *x.shape[1:])),),
        grouping=Grouping(x.shape[0], math.prod(x.shape[1:axis]), groups, members),
        statistics_shape=statistics_shape,
        epsilon=epsilon_of(node),
        gamma=gamma,
        beta=beta,
        activation=activation,
    )


def _over_last_axes(node: Node, first_axis: int, centred: bool) -> Normalize:
    x = node.input("input")
    axis = node.axis(first_axis, x.rank)
    gamma, beta = (_parameter(node, role, x.shape, x.rank - 1) for role in ("gamma", "beta"))
    return Normalize(
        (x.type,),
        grouping=Grouping(math.prod(x.shape[:axis]), 1, 1, math.prod(x.shape[axis:])),
        statistics_shape=x.shape[:axis] + (1,) * (x.rank - axis),
        epsilon=epsilon_of(node),
        gamma=gamma,
        beta=beta,
        centred=centred,
    )


def _parameter(node: Node, role: str, largest: Shape, axis: int) -> Parameter | None:
    """An operand that broadcasts to `largest`. A vector lies along `axis`."""
    tensor = node.optional(role)
    if tensor is None:
        return None
    node.expect_dtype(tensor, np.float32)
    shape = tensor.shape + (1,) * (len(largest) - 1 - axis) * (tensor.rank == 1)
    sizes = zip(reversed(shape), reversed(largest))
    if len(shape) > len(largest) or any(n not in (1, wanted) for n, wanted in sizes):
        expected = f"shape ({largest[axis]},), or one that broadcasts to {largest}"
        raise node.mismatch(tensor, expected, tensor.shape)
    return Parameter(node.inputs.index(tensor), shape)


def _fused_activation(node: Node) -> Formula | None:
    if node.options["fused_activation_function"] == "TANH":
        return Formula.of(arithmetic.call, name="tanh")
    clamp = activation_range(node)
    return None if clamp == UNBOUNDED else Formula.of(arithmetic.clamped, clamp=clamp)
