"""Resize NHWC images. Each axis has a table of where its outputs lie among the inputs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cker.fixed_point import round_half_away
from cker.types import Array, Namespace, Operand

FRACTION_BITS = 10
_ONE = 1 << FRACTION_BITS


class Sampling(NamedTuple):
    """How `outputs` points are laid over the `inputs` of one axis."""

    inputs: int
    outputs: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def spacing(self) -> tuple[int, int]:
        """The numerator and denominator of the distance between two points."""
        ends = int(self.align_corners and self.outputs > 1)
        return self.inputs - ends, self.outputs - ends

    def points(self) -> Array:
        """Measured from the image's edge, in float32 as the reference has them."""
        step = np.divide(*self.spacing, dtype=np.float32)
        points: Array = np.arange(self.outputs, dtype=np.float32) + self.half_pixel_centers / 2
        return points * np.float32(step)


class Neighbours(NamedTuple):
    """For each output along an axis, the inputs on either side, and the weight of the upper one."""

    lower: Array
    upper: Array
    fraction: Array


def nearest_indices(sampling: Sampling) -> Array:
    points = sampling.points()
    return _indices(round_half_away(points) if sampling.align_corners else points, sampling)


def float_neighbours(sampling: Sampling) -> Neighbours:
    points = sampling.points() - sampling.half_pixel_centers / 2
    lower, upper = _indices(points, sampling), _indices(np.ceil(points), sampling)
    return Neighbours(lower, upper, points - lower.astype(np.float32))


def fixed_neighbours(sampling: Sampling) -> Neighbours:
    """The fractions are int32, in units of 2 ** -FRACTION_BITS."""
    numerator, denominator = sampling.spacing
    step = (_ONE * numerator + denominator // 2) // denominator
    points = np.arange(sampling.outputs) * step
    points += (step // 2 - _ONE // 2) * sampling.half_pixel_centers
    lower, upper = _indices(points // _ONE, sampling), _indices(-(-points // _ONE), sampling)
    return Neighbours(lower, upper, ((points - _ONE * lower) * (lower != upper)).astype(np.int32))


# A blend takes the top left, bottom left, top right and bottom right inputs, and the fractions.


def blend_floats(*operands: Operand, xp: Namespace = np) -> Operand:
    top_left, bottom_left, top_right, bottom_right, down, across = operands
    left = top_left * (1 - down) + bottom_left * down
    right = top_right * (1 - down) + bottom_right * down
    return left * (1 - across) + right * across


def blend_unsigned(*operands: Operand, xp: Namespace = np) -> Operand:
    """In float32, where the order of the terms decides how a tie is rounded."""
    *corners, down, across = operands
    top_left, bottom_left, top_right, bottom_right = (x.astype(np.float32) for x in corners)
    total = top_left * (1 - down) * (1 - across) + bottom_left * down * (1 - across)
    total = total + top_right * (1 - down) * across + bottom_right * down * across
    return (total + 0.5).astype(np.int32).astype(np.uint8)


def blend_signed(*operands: Operand, xp: Namespace = np) -> Operand:
    """Exactly, and then rounded with ties away from zero."""
    *corners, down, across = operands
    dtype = corners[0].dtype
    top_left, bottom_left, top_right, bottom_right = (x.astype(np.int32) for x in corners)
    left, right = _between(top_left, bottom_left, down), _between(top_right, bottom_right, down)
    wide = np.int32 if dtype.itemsize == 1 else np.int64
    total = _between(left.astype(wide), right.astype(wide), across)
    half = _ONE * _ONE // 2
    sign = total >> (8 * total.dtype.itemsize - 1)
    return ((total + half + sign) >> 2 * FRACTION_BITS).astype(dtype)


def bilinear(
    x: Array, rows: Neighbours, columns: Neighbours, blend: Callable[..., Operand]
) -> Operand:
    sides = x.take(columns.lower, axis=2), x.take(columns.upper, axis=2)
    corners = [side.take(row, axis=1) for side in sides for row in (rows.lower, rows.upper)]
    # A fraction for each element of a row makes long inner loops, however few the channels are.
    across = columns.fraction[:, None].repeat(x.shape[3], axis=1)
    return blend(*corners, rows.fraction[:, None, None], across)


def _between(lower: Operand, upper: Operand, fraction: Operand) -> Operand:
    return (lower << FRACTION_BITS) + (upper - lower) * fraction


def _indices(points: Array, sampling: Sampling) -> Array:
    return np.clip(points.astype(np.int64), 0, sampling.inputs - 1)
