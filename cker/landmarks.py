"""Crop a feature map around landmarks. A transform is a 4x4 matrix over (x, y, z, 1)."""

import math
from typing import NamedTuple

import numpy as np

from cker.types import Array, Namespace, Operand


class Crop(NamedTuple):
    """The box around some landmarks, turned so that two of them lie at `angle`."""

    subset: Array
    left: int
    right: int
    angle: float
    size: tuple[int, int]
    """The crop's width and height in pixels."""
    margin: tuple[float, float]
    """What the box's width and height are multiplied by."""

    def transform(self, landmarks: Operand, *, xp: Namespace = np) -> Operand:
        """From the crop's coordinates to those of the [1, n, 3] landmarks."""
        chosen = np.array([self.left, self.right, *self.subset])
        points = xp.take(xp.reshape(landmarks, (-1, 3)), chosen, axis=0).astype(np.float64)
        x, y = (xp.reshape(_column(points, axis), (1, -1)) for axis in (0, 1))
        dx, dy = (_column(values, 1) - _column(values, 0) for values in (x, y))
        cos, sin = self._turn(dx, dy, xp)
        steps, starts = [], []
        turned = x * cos + y * sin, y * cos - x * sin
        for upright, size, margin in zip(turned, self.size, self.margin):
            high, low = (s * xp.max(s * upright[..., 2:], axis=-1, keepdims=True) for s in (1, -1))
            extent = margin * (high - low)
            steps.append(extent / size)
            starts.append((low + high - extent) / 2)
        matrix, positions = np.eye(4), np.arange(16).reshape(4, 4)
        for row, (a, b) in enumerate([(cos, -sin), (sin, cos)]):
            entries = {0: a * steps[0], 1: b * steps[1], 3: a * starts[0] + b * starts[1]}
            for column, entry in entries.items():
                matrix = xp.where(positions == positions[row, column], entry, matrix)
        return matrix

    def _turn(self, dx: Operand, dy: Operand, xp: Namespace) -> tuple[Operand, Operand]:
        """The cosine and the sine of the angle from `self.angle` to that of (dx, dy)."""
        length = xp.sqrt(dx * dx + dy * dy)
        x, y = xp.where(length == 0, 1.0, dx / length), xp.where(length == 0, 0.0, dy / length)
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return x * cos + y * sin, y * cos - x * sin


def transform_landmarks(landmarks: Operand, transform: Operand, *, xp: Namespace = np) -> Operand:
    """Map x and y, and keep any z."""
    moved = _mapped(_column(landmarks, 0), _column(landmarks, 1), transform, xp)
    return xp.concatenate([*moved, landmarks[..., 2:]], axis=-1)


def sample_bilinear(
    image: Operand, transform: Operand, *, height: int, width: int, xp: Namespace = np
) -> Operand:
    """Sample a [1, H, W, C] image at each output pixel's transformed centre; 0 outside."""
    _, rows, columns, channels = image.shape
    centres = np.indices((height, width, 1), np.float32)[1::-1] + 0.5
    x, y = (point - 0.5 for point in _mapped(centres[0], centres[1], transform, xp))
    inside = (x >= 0) & (x <= columns - 1) & (y >= 0) & (y <= rows - 1)
    left, right, across = _neighbours(xp.where(inside, x, 0), columns, xp)
    top, bottom, down = _neighbours(xp.where(inside, y, 0), rows, xp)
    pixels = xp.reshape(image, (rows * columns, channels))

    def pixel(row: Operand, column: Operand) -> Operand:
        return xp.take(pixels, xp.reshape(row * columns + column, (height, width)), axis=0)

    upper, lower = ((1 - across) * pixel(r, left) + across * pixel(r, right) for r in (top, bottom))
    outside = xp.where(xp.isnan(x) | xp.isnan(y), np.float32(np.nan), 0)
    return xp.where(inside, (1 - down) * upper + down * lower, outside)


def _neighbours(position: Operand, size: int, xp: Namespace) -> tuple[Operand, Operand, Operand]:
    """The indices on either side, and how far it lies from the first."""
    whole = xp.floor(position)
    index = xp.minimum(whole.astype(np.int64), size - 1)
    return index, xp.minimum(index + 1, size - 1), position - whole


def _mapped(x: Operand, y: Operand, transform: Operand, xp: Namespace) -> list[Operand]:
    entries = xp.reshape(transform, (16,))
    a, b = ([_column(entries, first + column) for column in (0, 1, 3)] for first in (0, 4))
    return [x * row[0] + y * row[1] + row[2] for row in (a, b)]


def _column(values: Operand, index: int) -> Operand:
    return values[..., index : index + 1]
