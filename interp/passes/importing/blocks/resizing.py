"""Resizes along any axes, with TFLite's own operators where their pixel rule is the one wanted."""

import functools
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from cker.resize import Sampling, nearest_indices
from interp.passes.importing.blocks.choices import clip, where
from interp.passes.importing.blocks.formulas import floor
from interp.passes.importing.blocks.movement import along
from interp.passes.importing.blocks.sizes import vector
from interp.passes.importing.value import Size, Value, op

type Interpolation = Literal["nearest", "linear", "cubic"]


class PixelRule(NamedTuple):
    align_corners: bool = False
    half_pixel_centers: bool = False


ASYMMETRIC, ALIGNED, HALF_PIXEL = PixelRule(), PixelRule(True, False), PixelRule(False, True)


class Axis(NamedTuple):
    """How one axis is resampled."""

    size: Size
    points: Value
    """Where each output lies among the inputs. For `nearest`, these are whole numbers."""
    rule: PixelRule | None
    """One of TFLite's that is known to give these points, whatever the input's size."""


def resize(
    x: Value,
    axes: Mapping[int, Axis],
    interpolation: Interpolation,
    cubic_coefficient: float = -0.75,
    excludes_outside: bool = False,
) -> Value:
    if x.rank == 4 and x.dtype == np.float32 and interpolation != "cubic":
        first = next((axis for axis in (2, 1) if set(axes) == {axis, axis + 1}), None)
        if first and (rule := _common_rule(x, axes, interpolation)):
            kind = "RESIZE_BILINEAR" if interpolation == "linear" else "RESIZE_NEAREST_NEIGHBOR"
            size = vector([axes[first].size, axes[first + 1].size])
            channels = 1 if first == 2 else 3
            return op(kind, x.move_axis(channels, 3), size, **rule._asdict()).move_axis(3, channels)
    for axis, sampled in axes.items():
        if interpolation == "nearest":
            x = _taken(x, axis, sampled.points)
            continue
        below = floor(sampled.points)
        taps = [
            below + offset for offset in ((0, 1) if interpolation == "linear" else (-1, 0, 1, 2))
        ]
        distances = [abs(sampled.points - tap) for tap in taps]
        weights = [1 - d if len(taps) == 2 else _cubic(d, cubic_coefficient) for d in distances]
        if excludes_outside:
            weights = _renormalized(weights, taps, x.sizes[axis])
        terms = (_taken(x, axis, tap) * along(w, axis, x.rank) for tap, w in zip(taps, weights))
        x = functools.reduce(Value.__add__, terms)
    return x


def doubles_exactly(scale: float) -> bool:
    """Whether float32 multiplies and divides by it without rounding, and it enlarges."""
    return scale >= 1 and np.frexp(scale)[0] == 0.5


def _common_rule(x: Value, axes: Mapping[int, Axis], interpolation: str) -> PixelRule | None:
    def gives(rule: PixelRule, n: Size, axis: Axis) -> bool:
        if not (interpolation == "nearest" and isinstance(n, int) and axis.points.is_constant):
            return rule == axis.rule
        indices = axis.points.data().clip(0, n - 1)
        return np.array_equal(nearest_indices(Sampling(n, len(indices), *rule)), indices)

    rules = ASYMMETRIC, HALF_PIXEL, ALIGNED
    return next((r for r in rules if all(gives(r, x.sizes[i], axes[i]) for i in axes)), None)


def _taken(x: Value, axis: int, points: Value) -> Value:
    return op("GATHER", x, clip(points.cast(np.int32), 0, x.sizes[axis] - 1), axis=axis)


def _cubic(d: Value, a: float) -> Value:
    """Keys's kernel, at distances of up to 2."""
    return where(d <= 1, ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a)


def _renormalized(weights: list[Value], taps: list[Value], n: Size) -> list[Value]:
    kept = [where((t >= 0) & (t.cast(np.int32) < n), w, 0) for w, t in zip(weights, taps)]
    total = functools.reduce(Value.__add__, kept)
    return [weight / total for weight in kept]
