"""Read images at positions that come from data."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from interp.passes.importing.blocks.choices import clip, where
from interp.passes.importing.blocks.formulas import floor
from interp.passes.importing.blocks.indexing import coordinates, take_points
from interp.passes.importing.blocks.movement import along, iota
from interp.passes.importing.blocks.sizes import real
from interp.passes.importing.value import Value, op


def sample(x: Value, samples: Value, points: Sequence[Value], nearest: bool = False) -> Value:
    """The channels of x at each point, as a last axis. All is zero outside the image."""
    image, terms = x.move_axis(1, -1), []
    taps = [[op("ROUND", at)] if nearest else [floor(at), floor(at) + 1] for at in points]
    for corner in itertools.product(*taps):
        weight, indices = real(1), []
        for tap, at, n in zip(corner, points, x.sizes[2:], strict=True):
            inside = clip(tap, 0, real(n - 1))
            weight = where(inside.equals(tap), weight * (1 if nearest else 1 - abs(at - tap)), 0)
            indices.append(inside.cast(np.int32))
        terms.append(take_points(image, [samples, *indices]) * weight.unsqueeze(-1))
    return functools.reduce(Value.__add__, terms)


def grid_sample(x: Value, grid: Value, nearest: bool, extends_border: bool, aligned: bool) -> Value:
    """The grid runs from -1 to 1 over the image, and names the last axis first."""
    points = []
    for given, n in zip(coordinates(grid)[::-1], map(real, x.sizes[2:]), strict=True):
        at = (given + 1) / 2 * (n - 1) if aligned else ((given + 1) * n - 1) / 2
        points.append(clip(at, 0, n - 1) if extends_border else at)
    return sample(x, along(iota(x.sizes[0]), 0, x.rank - 1), points, nearest).move_axis(-1, 1)
