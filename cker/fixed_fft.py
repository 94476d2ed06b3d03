"""Real FFTs of int16 or int32 samples, rounded at each step as KISS FFT rounds them.

Lengths are powers of two. Each stage divides by its radix, so a transform is scaled by
1 / length. Inside, a complex array is int64 with the real and imaginary parts on axis 0.
"""

import functools
from typing import Any

import numpy as np

from cker.types import Array


def rfft(samples: Array, length: int) -> Array:
    """The `length / 2 + 1` bins of the zero-padded last axis, as interleaved pairs."""
    padded = np.zeros((*samples.shape[:-1], length), samples.dtype)
    padded[..., : samples.shape[-1]] = samples
    transform, half = _transform(samples.dtype, -1), length // 2
    packed = transform.complex_fft(_split(padded))
    even, odd = transform.untangle(packed, half)
    bins = np.zeros((*packed.shape[:-1], half + 1), np.int64)
    real, imaginary = transform.divide(packed[..., 0], 2)
    bins[0, ..., 0], bins[0, ..., half] = real + imaginary, real - imaginary
    _fill_mirrored(bins, half, (even + odd) >> 1, _conjugate(even - odd) >> 1)
    return _interleave(bins, samples.dtype)


def irfft(pairs: Array) -> Array:
    """The samples whose bins are the interleaved pairs of the last axis."""
    transform, bins = _transform(pairs.dtype, 1), _split(pairs)
    half = bins.shape[-1] - 1
    even, odd = transform.untangle(bins, half)
    packed = np.empty((*bins.shape[:-1], half), np.int64)
    first, last = bins[0, ..., 0], bins[0, ..., half]
    packed[..., 0] = transform.divide(transform.wrap(np.stack([first + last, first - last])), 2)
    _fill_mirrored(packed, half, even + odd, _conjugate(even - odd))
    return _interleave(transform.complex_fft(transform.wrap(packed)), pairs.dtype)


class _Transform:
    def __init__(self, dtype: np.dtype[Any], sign: int) -> None:
        self._dtype, self._sign = dtype, sign
        self._bits = 8 * dtype.itemsize - 1
        self._one = (1 << self._bits) - 1
        self._stage_twiddles = functools.cache(self._make_stage_twiddles)

    def complex_fft(self, x: Array) -> Array:
        length = x.shape[-1]
        if length == 1:
            return x
        radix = min(length, 4)
        decimated = x.reshape(*x.shape[:-1], length // radix, radix).swapaxes(-1, -2)
        parts = self.divide(self.complex_fft(decimated), radix)
        turned = self._multiply(parts[..., 1:, :], self._stage_twiddles(length, radix))
        a, b = parts[..., 0, :], turned[..., 0, :]
        if radix == 2:
            return self.wrap(np.concatenate([a + b, a - b], axis=-1))
        c, d = turned[..., 1, :], turned[..., 2, :]
        real, imaginary = self._sign * (b - d)
        quarter_turn = np.stack([-imaginary, real])
        outputs = [a + c + b + d, a - c + quarter_turn, a + c - b - d, a - c - quarter_turn]
        return self.wrap(np.concatenate(outputs, axis=-1))

    def untangle(self, x: Array, half: int) -> tuple[Array, Array]:
        """What the even and the odd samples give to bins 1 to `half / 2`."""
        bins = np.arange(1, half // 2 + 1)
        ahead = self.divide(x[..., bins], 2)
        behind = self.divide(self.wrap(_conjugate(x[..., half - bins])), 2)
        twiddles = self._twiddles(np.pi * (bins / half + 0.5))
        odd = self._multiply(self.wrap(ahead - behind), twiddles)
        return self.wrap(ahead + behind), self.wrap(odd)

    def divide(self, x: Array, divisor: int) -> Array:
        return self._round(x * (self._one // divisor))

    def wrap(self, x: Array) -> Array:
        return x.astype(self._dtype).astype(np.int64)

    def _multiply(self, x: Array, y: Array) -> Array:
        return self._round(np.stack([x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]]))

    def _round(self, x: Array) -> Array:
        return np.asarray((x + (1 << (self._bits - 1))) >> self._bits)

    def _make_stage_twiddles(self, length: int, radix: int) -> Array:
        steps = np.outer(np.arange(1, radix), np.arange(length // radix))
        return self._twiddles(2 * np.pi * steps / length)

    def _twiddles(self, angles: Array) -> Array:
        unit = np.stack([np.cos(angles), np.sin(self._sign * angles)])
        twiddles: Array = np.floor(0.5 + self._one * unit).astype(np.int64)
        return twiddles


_transform = functools.cache(_Transform)


def _fill_mirrored(x: Array, half: int, rising: Array, falling: Array) -> None:
    """Bins 1 upwards and `half - 1` downwards. In the middle, where they meet, the latter wins."""
    bins = np.arange(1, half // 2 + 1)
    x[..., bins] = rising
    x[..., half - bins] = falling


def _conjugate(x: Array) -> Array:
    return np.stack([x[0], -x[1]])


def _split(pairs: Array) -> Array:
    return np.stack([pairs[..., 0::2], pairs[..., 1::2]]).astype(np.int64)


def _interleave(x: Array, dtype: np.dtype[Any]) -> Array:
    return np.stack(tuple(x), axis=-1).reshape(*x.shape[1:-1], 2 * x.shape[-1]).astype(dtype)
