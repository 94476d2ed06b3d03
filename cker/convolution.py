"""The sums of products in convolutions of channels-last float arrays, without bias or scaling.

`size` is the result's spatial size, and must not be empty.
"""

import math

import numpy as np

from cker.types import Array, Shape
from cker.window import Window

# Patches are copied out a band of rows at a time, so that the copy stays in the cache.
_BAND_ELEMENTS = 1 << 17


def convolve(x: Array, weights: Array, window: Window, size: Shape, groups: int = 1) -> Array:
    """`weights` has the axes (output channels, *taps, input channels of a group)."""
    channels, depth = len(weights), math.prod(weights.shape[1:])
    filters = weights.reshape(groups, channels // groups, depth).swapaxes(1, 2)
    patches = window.patches(x, size)
    patches = np.moveaxis(patches.reshape(*patches.shape[:-1], groups, -1), -2, 0)
    sums = np.empty((len(x), *size, channels), x.dtype)
    # A band has to be tall enough to be worth a pass over the weights.
    band = max(_BAND_ELEMENTS, weights.size) * size[0] // patches.size + 1
    for top in range(0, size[0], band):
        rows = patches[:, :, top : top + band].reshape(groups, -1, depth)
        target = sums[:, top : top + band]
        target[...] = (rows @ filters).swapaxes(0, 1).reshape(target.shape)
    return sums


def convolve_depthwise(x: Array, weights: Array, window: Window, size: Shape) -> Array:
    """`weights` is (1, height, width, outputs). Each input channel feeds a run of outputs."""
    channels = weights.shape[-1]
    if channels != x.shape[-1]:
        x = x.repeat(channels // x.shape[-1], axis=-1)
    patches = window.patches(x, size).transpose(0, 1, 3, 4, 2, 5)
    # Whole rows make long inner loops, however few the channels are.
    rows = patches.reshape(*patches.shape[:4], -1)
    sums: Array = np.einsum("nhijx,ijx->nhx", rows, np.tile(weights[0], size[1]))
    return sums.reshape(len(x), *size, channels)


def convolve_transposed(x: Array, weights: Array, window: Window, size: Shape) -> Array:
    """Each position of `x` adds to the cells under its window. `weights` is as for `convolve`."""
    sums = np.zeros((len(x), *size, len(weights)), x.dtype)
    rows = x.reshape(-1, x.shape[-1])
    for taps in window.taps(size, x.shape[1:-1]):
        offsets, positions, cells = zip(*taps)
        products = (rows @ weights[:, *offsets].T).reshape(*x.shape[:-1], -1)
        sums[:, *cells] += products[:, *positions]
    return sums
