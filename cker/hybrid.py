"""Quantise float inputs at run time, as operators with float data and int8 weights do."""

from typing import NamedTuple

import numpy as np

from cker.fixed_point import half_further, round_half_away
from cker.types import Array, Namespace, Operand, Shape


class Grid(NamedTuple):
    """The steps from `lowest` to `highest`, counted from zero, each of `scale`. All are float32."""

    scale: Operand
    inverse_scale: Operand
    lowest: Operand
    highest: Operand


def symmetric_grid(low: Operand, high: Operand, xp: Namespace = np) -> Grid:
    """For values from `low` to `high`, a range that includes zero."""
    magnitude = xp.maximum(-low, high)
    magnitude = xp.where(magnitude == 0, 127, magnitude)
    return Grid(
        _nan_if_infinite(magnitude / 127), 127 / magnitude, np.float32(-127), np.float32(127)
    )


def asymmetric_grid(low: Operand, high: Operand, xp: Namespace = np) -> Grid:
    wide_scale = xp.where(low == high, 255, high - low).astype(np.float64) / 255
    zero_point = xp.clip(round_half_away(-128 - low / wide_scale, xp), -128, 127).astype(np.float32)
    scale = _nan_if_infinite(wide_scale.astype(np.float32))
    return Grid(scale, 1 / scale, -128 - zero_point, 127 - zero_point)


def untruncated_steps(x: Operand, grid: Grid, xp: Namespace = np) -> Operand:
    """Floats whose whole parts are the nearest steps. For NaN it is the scale that tells."""
    steps = half_further(x * grid.inverse_scale, xp)
    steps = xp.where(steps > grid.lowest, steps, grid.lowest)
    return xp.where(steps < grid.highest, steps, grid.highest)


def quantize_symmetric(x: Array, axes: Shape) -> tuple[Array, Array]:
    """Steps within +-127, and the size of a step for each slice over `axes`. Both are float32."""
    grid = symmetric_grid(*_range(x, axes))
    return np.trunc(untruncated_steps(x, grid)), grid.scale


def quantize_asymmetric(x: Array, axes: Shape) -> tuple[Array, Array]:
    """As `quantize_symmetric`, with 255 steps over each slice's range, counted from zero."""
    grid = asymmetric_grid(*_range(x, axes))
    return np.trunc(untruncated_steps(x, grid)), grid.scale


def _nan_if_infinite(scale: Operand) -> Operand:
    """An infinite scale would give infinities of either sign, which an activation may hide."""
    return scale + (scale - scale)


def _range(x: Array, axes: Shape) -> tuple[Array, Array]:
    return x.min(axes, keepdims=True, initial=0), x.max(axes, keepdims=True, initial=0)
