"""StableHLO's gather and scatter, which move windows that start at positions from data."""

import math
from typing import NamedTuple

import numpy as np

from cker import primitives
from cker.reduction import Combination
from cker.strided import View
from cker.types import Namespace, Operand, Shape


class Windows(NamedTuple):
    """How an array of windows (a gather's result, a scatter's updates) lies over an operand."""

    shape: Shape
    window_axes: Shape
    """Its axes that run within a window. The others run over the start indices."""
    operand_axes: Shape
    """The operand's axis for each of `window_axes`."""
    started_axes: Shape
    """The operand's axis for each component of a start index."""
    index_axis: int
    """The axis of the start indices that holds those components. It may be one past the last."""

    def starts(self, indices: Operand, xp: Namespace) -> dict[int, Operand]:
        """For the operand's axes that have them, in a shape that broadcasts to the windows'."""
        strides = list(View.dense((*indices.shape, 1)).strides)
        component_stride = strides.pop(self.index_axis)
        for axis in self.window_axes:
            strides.insert(axis, 0)
        shape = tuple(1 if axis in self.window_axes else n for axis, n in enumerate(self.shape))
        view = View(shape, tuple(strides[: len(shape)]))
        return {
            axis: xp.strided(indices, view._replace(offset=n * component_stride)).astype(np.int64)
            for n, axis in enumerate(self.started_axes)
        }

    def coordinates(self, starts: dict[int, Operand], rank: int) -> list[Operand]:
        """Of each element, along each of the operand's axes."""
        steps = np.indices(self.shape, sparse=True)
        within = dict(zip(self.operand_axes, (steps[axis] for axis in self.window_axes)))
        zero = np.zeros((), np.int64)
        return [starts.get(axis, zero) + within.get(axis, zero) for axis in range(rank)]

    def flattened(self, values: Operand, xp: Namespace) -> Operand:
        return xp.reshape(xp.broadcast_to(values, self.shape), (math.prod(self.shape),))


def gather(
    x: Operand, indices: Operand, *, windows: Windows, sizes: Shape, xp: Namespace = primitives
) -> list[Operand]:
    """A start is moved as far as it must be for its window, of these sizes, to fit."""
    starts = windows.starts(indices, xp)
    fitting = {axis: xp.clip(at, 0, x.shape[axis] - sizes[axis]) for axis, at in starts.items()}
    positions = _positions(windows.coordinates(fitting, len(x.shape)), x.shape)
    return [xp.pick(xp.reshape(x, (math.prod(x.shape),)), windows.flattened(positions, xp))]


def scatter(
    x: Operand,
    indices: Operand,
    updates: Operand,
    *,
    windows: Windows,
    combination: Combination | None,
    xp: Namespace = primitives,
) -> list[Operand]:
    """Combine updates into `x` in order, or replace with them. Those outside it are dropped."""
    coordinates = windows.coordinates(windows.starts(indices, xp), len(x.shape))
    positions = _positions(coordinates, x.shape)
    for axis in {*windows.started_axes, *windows.operand_axes}:
        is_inside = (coordinates[axis] >= 0) & (coordinates[axis] < x.shape[axis])
        positions = xp.where(is_inside, positions, -1)
    base, rows = (xp.reshape(each, (math.prod(each.shape), 1)) for each in (x, updates))
    return [xp.scatter(base, windows.flattened(positions, xp), rows, combination)]


def _positions(coordinates: list[Operand], shape: Shape) -> Operand:
    terms = (at * stride for at, stride in zip(coordinates, View.dense(shape).strides))
    return sum(terms, np.zeros((), np.int64))
