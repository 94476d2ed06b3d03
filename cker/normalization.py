"""Normalisations. All take their statistics from `moments`, which works in float64."""

import math
from typing import NamedTuple

import numpy as np

from cker.types import UNBOUNDED, Array, Clamp, Namespace, Operand, Shape


class Moments(NamedTuple):
    """The mean and the biased variance."""

    mean: Array
    variance: Array


def moments(x: Array, axes: Shape, centred: bool = True) -> Moments:
    """Over `axes`, which are kept. Unless `centred`, the mean counts as zero."""
    count = math.prod(x.shape[axis] for axis in axes)
    mean = x.sum(axes, np.float64, keepdims=True) / count if centred else np.zeros((1,) * x.ndim)
    # Centre first: a large mean would swamp a small variance.
    deviations = x - mean
    variance = np.square(deviations, out=deviations).sum(axes, keepdims=True) / count
    return Moments(np.broadcast_to(mean, variance.shape), variance)


def inverse_deviation(variance: Operand, *, epsilon: float, xp: Namespace = np) -> Operand:
    return 1 / xp.sqrt(variance + epsilon)


def standardizing_terms(
    mean: Operand, variance: Operand, epsilon: float, xp: Namespace = np
) -> tuple[Operand, Operand, Operand]:
    """The operands of `standardize`. The last makes up for rounding the mean to float32."""
    centre, gain = mean.astype(np.float32), inverse_deviation(variance, epsilon=epsilon, xp=xp)
    return centre, gain.astype(np.float32), ((centre - mean) * gain).astype(np.float32)


def standardize(
    x: Operand, centre: Operand, gain: Operand, correction: Operand, xp: Namespace = np
) -> Operand:
    return (x - centre) * gain + correction


def standardized(x: Array, statistics: Moments, epsilon: float) -> Array:
    result: Array = standardize(x, *standardizing_terms(*statistics, epsilon))
    return result


def scale_and_shift(y: Array, gamma: Array | None, beta: Array | None) -> Array:
    """In place."""
    if gamma is not None:
        y *= gamma
    if beta is not None:
        y += beta
    return y


def running_average(old: Array, batch: Array, momentum: float) -> Array:
    average: Array = momentum * old + (1 - momentum) * batch
    return average


def instance_norm(
    x: Array,
    gamma: Array | None = None,
    beta: Array | None = None,
    *,
    epsilon: float = 1e-5,
    clamp: Clamp = UNBOUNDED,
    out: Array | None = None,
) -> Array:
    """Normalise each sample and channel of channels-last `x` over the axes between them.

    `gamma` and `beta` broadcast against `x`. The result is clamped, and goes to `out` if given.
    """
    y = standardized(x, moments(x, tuple(range(1, x.ndim - 1))), epsilon)
    return np.clip(scale_and_shift(y, gamma, beta), *clamp, out=y if out is None else out)


def batch_norm(
    x: Array,
    mean: Array | None = None,
    variance: Array | None = None,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    axis: int = -1,
) -> Array:
    """Normalise each channel along `axis`. The other arrays have one element for each channel.

    Without `mean` and `variance`, those of `x` itself are used.
    """
    if (mean is None) != (variance is None):
        raise ValueError("give both the mean and the variance, or neither")
    channels_last = np.moveaxis(x, axis, -1)
    if mean is None or variance is None:
        mean, variance = moments(channels_last, tuple(range(x.ndim - 1)))
    y = standardized(channels_last, Moments(mean, variance), epsilon)
    return np.moveaxis(scale_and_shift(y, scale, shift), -1, axis)
