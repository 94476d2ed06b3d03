"""Strided views of dense arrays, which describe every operator that only moves elements."""

from __future__ import annotations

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
        return cls(tuple(shape), tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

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
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides)]
        lowest = self.offset + sum(reach for reach in reaches if reach < 0)
        highest = self.offset + sum(reach for reach in reaches if reach > 0)
        return self.size == 0 or (lowest >= 0 and highest < size)

    def of(self, array: Array) -> Array:
        """These elements of a C-contiguous array, without a copy."""
        if array.dtype.kind == "f" and array.itemsize == 1:  # numpy cannot stride an 8-bit float
            return self.of(array.view(np.uint8)).view(array.dtype)
        strides = [stride * array.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(
            array.reshape(-1)[self.offset :], self.shape, strides
        )
