"""StableHLO's gather and scatter, which move windows that start at positions from data."""

from typing import NamedTuple

import numpy as np

from cker.indexing import flat_positions
from cker.types import Array, Shape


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

    def coordinates(self, starts: Array, rank: int) -> Array:
        """For each element, its `rank` coordinates in the operand along a new last axis."""
        result = np.zeros((*self.shape, rank), np.int64)
        result[..., list(self.started_axes)] = np.expand_dims(starts, self.window_axes)
        steps = np.indices(self.shape, sparse=True)
        for window_axis, axis in zip(self.window_axes, self.operand_axes):
            result[..., axis] += steps[window_axis]
        return result

    def starts(self, indices: Array) -> Array:
        """The start indices, with their components last."""
        if self.index_axis == indices.ndim:
            return indices[..., None]
        return np.moveaxis(indices, self.index_axis, -1)


def gather(x: Array, indices: Array, *, windows: Windows, slice_sizes: Shape) -> Array:
    """A start is moved as far as it must be for its window to fit."""
    last = np.array([x.shape[axis] - slice_sizes[axis] for axis in windows.started_axes], np.int64)
    coordinates = windows.coordinates(np.clip(windows.starts(indices), 0, last), x.ndim)
    return x.reshape(-1)[flat_positions(coordinates, x.shape)]


def scatter(
    x: Array, indices: Array, updates: Array, *, windows: Windows, combine: np.ufunc | None
) -> Array:
    """Combine updates into `x` in order, or replace with them. Those outside it are dropped."""
    coordinates = windows.coordinates(windows.starts(indices), x.ndim)
    inside = ((coordinates >= 0) & (coordinates < x.shape)).all(axis=-1)
    result, positions = x.flatten(), flat_positions(coordinates[inside], x.shape)
    if combine is None:
        result[positions] = updates[inside]
    else:
        combine.at(result, positions, updates[inside])
    return result.reshape(x.shape)
