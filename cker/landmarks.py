"""Crop a feature map around landmarks. A transform is a 4x4 matrix over (x, y, z, 1)."""

from typing import NamedTuple

import numpy as np

from cker.types import Array


class Crop(NamedTuple):
    """The box around some landmarks, turned so that two of them lie at `angle`."""

    subset: Array
    left: int
    right: int
    angle: float
    size: Array
    """The crop's width and height in pixels."""
    margin: Array
    """What the box's width and height are multiplied by."""

    def transform(self, landmarks: Array) -> Array:
        """From the crop's coordinates to those of the [1, n, 3] landmarks."""
        points = landmarks[0, :, :2].astype(np.float64)
        dx, dy = points[self.right] - points[self.left]
        angle = np.arctan2(dy, dx) - self.angle
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        upright = points[self.subset] @ turn
        low, high = upright.min(axis=0), upright.max(axis=0)
        extent = self.margin * (high - low)
        matrix = np.eye(4)
        matrix[:2, :2] = turn * (extent / self.size)
        matrix[:2, 3] = turn @ (low + high - extent) / 2
        return matrix


def transform_landmarks(landmarks: Array, transform: Array) -> Array:
    """Map x and y, and keep any z."""
    matrix, moved = transform.reshape(4, 4), landmarks.copy()
    moved[..., :2] = landmarks[..., :2] @ matrix[:2, :2].T + matrix[:2, 3]
    return moved


def sample_bilinear(image: Array, transform: Array, *, height: int, width: int) -> Array:
    """Sample a [1, H, W, C] image at each output pixel's transformed centre; 0 outside."""
    centres = np.indices((width, height), np.float32).T + 0.5
    points = transform_landmarks(centres, transform) - 0.5
    last = np.array(image.shape[2:0:-1]) - 1
    inside = ((points >= 0) & (points <= last)).all(axis=-1, keepdims=True)
    whole, fraction = np.divmod(np.where(inside, points, 0), 1)
    left, top = np.moveaxis(whole.astype(np.intp), -1, 0)
    right, bottom = np.minimum(left + 1, last[0]), np.minimum(top + 1, last[1])
    across, down = fraction[..., :1], fraction[..., 1:]
    upper, lower = (
        (1 - across) * image[0, row, left] + across * image[0, row, right] for row in (top, bottom)
    )
    outside = np.where(np.isnan(points).any(axis=-1, keepdims=True), np.float32(np.nan), 0)
    return np.where(inside, (1 - down) * upper + down * lower, outside)
