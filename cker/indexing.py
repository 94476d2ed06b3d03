"""Reading and writing at positions that come from data. Every position is checked."""

import numpy as np

from cker.types import Array, DataError, Shape


def expect_within(indices: Array, size: int) -> Array:
    outside = (indices < 0) | (indices >= size)
    if outside.any():
        raise DataError(f"index {indices[outside].flat[0]} is out of range for a size of {size}")
    return indices


def flat_positions(indices: Array, extents: Shape) -> Array:
    """Turn the coordinates along the last axis into positions in a dense array of `extents`."""
    positions = np.zeros(indices.shape[:-1], np.intp)
    for axis, size in enumerate(extents):
        positions = positions * size + expect_within(indices[..., axis], size)
    return positions


def gather(data: Array, indices: Array, extents: Shape, out: Array) -> None:
    """out[b, o, k, i] = data[b, o, position(indices[b, k]), i]."""
    positions = flat_positions(indices, extents)
    if len(data) == 1:
        # The positions are checked, and "raise" would write through a buffer.
        data.take(positions[0], axis=2, out=out, mode="clip")
    else:
        out[...] = np.take_along_axis(data, positions[:, None, :, None], axis=2)
