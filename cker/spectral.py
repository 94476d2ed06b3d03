"""Fourier transforms and speech features in floating point."""

import functools
from typing import NamedTuple

import numpy as np

from cker.types import Array, DataError

_SMALLEST_ENERGY = 1e-12


def rfft2d(x: Array, lengths: Array) -> Array:
    """Over the last two axes, each cut or padded with zeros to its length."""
    height, width = lengths.tolist()
    rows = np.fft.rfft(x[..., :height, :].astype(np.float64), width)
    return rows if height == rows.shape[-2] == 1 else np.fft.fft(rows, height, axis=-2)


def spectrogram(
    samples: Array, *, window: int, stride: int, fft_length: int, squared: bool
) -> Array:
    """[sample, channel] to [channel, frame, frequency], under a periodic Hann window."""
    starts = np.arange(0, len(samples) - window + 1, stride)
    frames = samples.T[:, starts[:, None] + np.arange(window)]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(window) / window)
    magnitudes = np.abs(np.fft.rfft(frames * hann, fft_length))
    return np.square(magnitudes) if squared else magnitudes


class MelBands(NamedTuple):
    channels: int
    low_hertz: int
    high_hertz: int


def mfcc(power: Array, sample_rate: Array, *, bands: MelBands, coefficients: int) -> Array:
    """Mel-frequency cepstral coefficients of a squared spectrogram."""
    filters = _mel_filters(bands, power.shape[-1], sample_rate.item())
    energies = np.sqrt(power, dtype=np.float64) @ filters
    angles = (
        np.outer(np.arange(bands.channels) + 0.5, np.arange(coefficients)) * np.pi / bands.channels
    )
    cosines = np.sqrt(2 / bands.channels) * np.cos(angles)
    result: Array = np.log(np.maximum(energies, _SMALLEST_ENERGY)) @ cosines
    return result


@functools.lru_cache(maxsize=8)
def _mel_filters(bands: MelBands, bins: int, sample_rate: int) -> Array:
    """Triangles of equal width on the mel scale, as [bin, band]."""
    if sample_rate < 2 * bands.high_hertz:
        raise DataError(f"a sample rate of {sample_rate} cannot carry {bands.high_hertz} Hz")
    bin_hertz, positions = 0.5 * sample_rate / (bins - 1), np.arange(bins)
    edges = np.linspace(_mel(bands.low_hertz), _mel(bands.high_hertz), bands.channels + 2)
    distances = np.abs(_mel(positions * bin_hertz)[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    triangles: Array = np.maximum(1 - distances, 0)
    triangles[: int(1.5 + bands.low_hertz / bin_hertz)] = 0
    return triangles


def _mel(hertz: Array | int) -> Array:
    return np.asarray(1127 * np.log1p(hertz / 700))


def hadamard_rotation(x: Array, *, size: int) -> Array:
    """The orthonormal Walsh-Hadamard transform of each run of `size` elements."""
    y = x
    for span in (1 << bit for bit in range(size.bit_length() - 1)):
        low, high = np.moveaxis(y.reshape(-1, 2, span), 1, 0)
        y = np.stack([low + high, low - high], axis=1)
    result: Array = y.reshape(x.shape) * np.float32(size**-0.5)
    return result
