"""Fourier transforms and speech features in floating point."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from cker import fft, primitives
from cker.indexing import padded
from cker.recurrent import Dense
from cker.strided import View
from cker.types import Array, Namespace, Operand, Shape

_SMALLEST_ENERGY = 1e-12


def rfft2d(x: Operand, _: Operand, *, lengths: Shape, xp: Namespace = primitives) -> list[Operand]:
    """Over the last two axes, each cut or padded with zeros to its length."""
    (*outer, rows, columns), (height, width) = x.shape, lengths
    bins = fft.rfft(xp.reshape(x, (math.prod(outer), rows, columns))[:, :height], width, xp)
    transposed = partial(xp.transpose, axes=(0, 2, 1))
    if not height == 1 <= rows:
        down = bins.map(lambda part: padded(transposed(part), height, xp))
        bins = xp.complex_fft(fft.Transform(x.dtype, -1), down).map(transposed)
    real, imaginary = (part.astype(np.float32).view(np.uint32).astype(np.uint64) for part in bins)
    return [(real | imaginary << 32).view(np.complex64)]


def spectrogram(
    samples: Operand,
    *,
    window: int,
    stride: int,
    shape: Shape,
    squared: bool,
    xp: Namespace = primitives,
) -> list[Operand]:
    """[sample, channel] to a `shape` of [channel, frame, bin], under a periodic Hann window."""
    channels, count, bins = shape
    frames = xp.strided(samples, View((channels, count, window), (1, stride * channels, channels)))
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window) / window)
    real, imaginary = fft.rfft(frames * hann, 2 * (bins - 1), xp)
    power = real * real + imaginary * imaginary
    return [power if squared else xp.sqrt(power)]


def mfcc(
    power: Operand, _: Operand, *, filters: Dense, cosines: Dense, xp: Namespace = primitives
) -> list[Operand]:
    """Mel-frequency cepstral coefficients of a squared spectrogram."""
    energies = xp.dense(("filters", power.shape[-1]), filters, xp.sqrt(power))
    return [xp.dense("cosines", cosines, xp.log(xp.maximum(energies, _SMALLEST_ENERGY)))]


class MelBands(NamedTuple):
    channels: int
    low_hertz: int
    high_hertz: int

    def filters(self, bins: int, sample_rate: int) -> Array:
        """Triangles of equal width on the mel scale, as [band, bin]."""
        bin_hertz = 0.5 * sample_rate / (bins - 1)
        edges = np.linspace(_mel(self.low_hertz), _mel(self.high_hertz), self.channels + 2)
        distances = np.abs(_mel(np.arange(bins) * bin_hertz) - edges[1:-1, None])
        triangles: Array = np.maximum(1 - distances / (edges[1] - edges[0]), 0)
        triangles[:, : int(1.5 + self.low_hertz / bin_hertz)] = 0
        return triangles

    def cosines(self, coefficients: int) -> Array:
        """The discrete cosine transform, as [coefficient, band]."""
        angles = np.outer(np.arange(coefficients), np.arange(self.channels) + 0.5) * np.pi
        return np.asarray(np.sqrt(2 / self.channels) * np.cos(angles / self.channels))


def _mel(hertz: Array | int) -> Array:
    return np.asarray(1127 * np.log1p(hertz / 700))


def hadamard_rotation(x: Operand, *, size: int, xp: Namespace = primitives) -> list[Operand]:
    """The orthonormal Walsh-Hadamard transform of each run of `size` elements."""
    y = xp.reshape(x, (math.prod(x.shape) // size, size))
    # Each step works on the lowest bit of the index, and moves that to the top.
    for _ in range(size.bit_length() - 1):
        y = xp.concatenate([y[..., ::2] + y[..., 1::2], y[..., ::2] - y[..., 1::2]], axis=-1)
    return [y * np.float32(size**-0.5)]
