"""Strided views of dense arrays, which describe every operator that only moves elements."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cker.types import Array, Shape


class View(NamedTuple):
    """Element `index` of the view is element `offset + index . strides` of a flat array."""

    shape: Shape
    strides: Shape
    offset: int = 0

    @classmethod
    def dense(cls, shape: Sequence[int]) -> View:
        strides = [1] * len(shape)
        for axis in range(len(shape) - 1, 0, -1):
            strides[axis - 1] = strides[axis] * shape[axis]
        return cls(tuple(shape), tuple(strides))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def take(self, axis: int, indices: range) -> View:
        """Keep these indices along `axis`. A negative step reverses it."""
        shape, strides = list(self.shape), list(self.strides)
        offset = self.offset + indices.start * strides[axis]
        shape[axis], strides[axis] = len(indices), strides[axis] * indices.step
        return View(tuple(shape), tuple(strides), offset)

    def transpose(self, axes: Sequence[int]) -> View:
        shape, strides = (tuple(values[axis] for axis in axes) for values in self[:2])
        return View(shape, strides, self.offset)

    def broadcast_to(self, shape: Shape) -> View:
        strides = (0 if n == 1 else stride for n, stride in zip(self.shape, self.strides))
        return View(shape, (0,) * (len(shape) - len(self.shape)) + tuple(strides), self.offset)

    def fits(self, size: int) -> bool:
        """Whether every element lies within an array of `size` elements."""
        lowest = highest = self.offset
        for n, stride in zip(self.shape, self.strides):
            if stride < 0:
                lowest += (n - 1) * stride
            else:
                highest += (n - 1) * stride
        return 0 in self.shape or (lowest >= 0 and highest < size)

    @property
    def is_dense(self) -> bool:
        """Whether its elements lie side by side, in order."""
        dense = View.dense(self.shape).strides
        return all(a == b or n == 1 for n, a, b in zip(self.shape, self.strides, dense))

    def of(self, array: Array) -> Array:
        """These elements of a C-contiguous array, without a copy."""
        size = array.itemsize
        strides = [stride * size for stride in self.strides]
        if array.dtype.hasobject:  # numpy makes no array of objects over a buffer
            flat = array.reshape(-1)[self.offset :]
            if self.strides == (1,):
                return flat[: self.size]
            return np.lib.stride_tricks.as_strided(flat, self.shape, strides)
        return np.ndarray(self.shape, array.dtype, array, self.offset * size, strides)
