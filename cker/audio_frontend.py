"""The fixed-point stages of TFLite Micro's audio front end. Unsigned results wrap, as in C."""

import functools
from typing import NamedTuple

import numpy as np

from cker import fft, primitives
from cker.indexing import interleaved
from cker.types import Array, Namespace, Operand

_INT16_RANGE = (-(2**15), 2**15 - 1)
_LOG_BITS, _LOG_SEGMENT_BITS = 16, 9
_LN2 = round(np.log(2) * 2**_LOG_BITS)
_SNR_BITS, _PCAN_BITS = 12, 6


def window(samples: Operand, weights: Operand, *, shift: int, xp: Namespace = np) -> Operand:
    return xp.clip(samples.astype(np.int32) * weights >> shift, *_INT16_RANGE).astype(np.int16)


def auto_scale(samples: Operand, xp: Namespace = primitives) -> list[Operand]:
    """Shift left until the loudest sample fills 16 bits. Returns the shift too."""
    if not samples.shape[0]:
        return [samples, np.zeros(1)]
    peak = xp.max(xp.abs(samples.astype(np.int32)), axis=-1, keepdims=True)
    bits = xp.where(peak > 0, xp.maximum(15 - _bit_length(peak, xp), 0), 0).astype(np.int16)
    return [samples << bits, bits]


def rfft(samples: Operand, *, length: int, xp: Namespace = primitives) -> list[Operand]:
    """Bins as interleaved real and imaginary parts."""
    bins = fft.rfft(samples, length, xp)
    return [interleaved([part.astype(samples.dtype) for part in bins], xp)]


def irfft(pairs: Operand, xp: Namespace = primitives) -> list[Operand]:
    return [fft.irfft(fft.Complex(pairs[..., 0::2], pairs[..., 1::2]), xp)]


def energy(pairs: Operand, *, start: int, end: int, xp: Namespace = primitives) -> list[Operand]:
    """The squared magnitudes of bins `start` to `end`, and 0 elsewhere."""
    real, imaginary = (pairs[..., first::2].astype(np.uint32) for first in (0, 1))
    bins = np.arange(real.shape[0])
    return [xp.where((start <= bins) & (bins < end), real * real + imaginary * imaginary, 0)]


class FilterBank(NamedTuple):
    """A list of terms, each of which adds a weighted bin to a channel."""

    bins: Array
    weights: Array
    channels: Array
    """One that is out of range is dropped."""
    size: int

    def accumulate(
        self, energies: Operand, *_: Operand, xp: Namespace = primitives
    ) -> list[Operand]:
        terms = xp.pick(energies, self.bins[:, None]).astype(np.int64) * self.weights[:, None]
        return [xp.scatter(np.zeros((self.size, 1), np.int64), self.channels, terms, "add")]


def square_root(x: Operand, scale_bits: Operand, xp: Namespace = primitives) -> list[Operand]:
    """The nearest root, held within half as many bits as `x` needs (32 or 64), scaled down."""
    xp.expect((scale_bits >= 0) & (scale_bits < 32), "scale_bits is not within 0 to 31")
    root = xp.minimum(xp.sqrt(x.astype(np.float64)), 2**32 - 1).astype(np.uint64)
    root = root - (root * root > x)  # float64 may have rounded up
    root = root + (x - root * root > root)
    root = xp.where(x >> 32 != 0, xp.minimum(root, 2**32 - 1), xp.minimum(root, 2**16 - 1))
    return [root >> scale_bits.astype(np.uint64)]


class NoiseFilter(NamedTuple):
    """A running estimate of each channel's noise. The factors are fractions of `2 ** bits`."""

    signal_factors: Array
    noise_factors: Array
    least_remaining: int
    bits: int
    headroom_bits: int
    clamps_noise: bool

    def subtract(
        self, signal: Operand, noise: Operand, xp: Namespace = primitives
    ) -> list[Operand]:
        """The signal without its noise, and the new estimate as an output and as the state."""
        scaled = signal << self.headroom_bits
        mixed = scaled * self.signal_factors + noise * self.noise_factors
        noise = (mixed >> self.bits).astype(np.uint32)
        removed = xp.minimum(noise, scaled)
        noise = removed if self.clamps_noise else noise
        floor = (signal.astype(np.uint64) * self.least_remaining >> self.bits).astype(np.uint32)
        return [xp.maximum((scaled - removed) >> self.headroom_bits, floor), noise, noise]


def pcan(
    signal: Operand, noise: Operand, gains: Operand, *, snr_shift: int, xp: Namespace = primitives
) -> list[Operand]:
    """Per-channel amplitude normalisation: a gain that falls with the noise, then a soft knee."""
    gain = _interpolate_gain(noise.astype(np.int64), gains, xp)
    snr = (signal.astype(np.uint64) * gain.astype(np.uint32) >> snr_shift).astype(np.uint32)
    quadratic = snr * snr >> (2 + 2 * _SNR_BITS - _PCAN_BITS)
    linear = (snr >> (_SNR_BITS - _PCAN_BITS)) - (1 << _PCAN_BITS)
    return [xp.where(snr < 2 << _SNR_BITS, quadratic, linear)]


def _interpolate_gain(x: Operand, table: Operand, xp: Namespace) -> Operand:
    """The table has the values for 0 to 2, then a parabola in four entries for each octave."""
    length = _bit_length(x, xp)
    start = xp.where(x <= 2, x, 4 * length - 6)
    constant, linear, square = (xp.pick(table, start + n).astype(np.int64) for n in range(3))
    fraction = xp.where(x <= 2, 0, (x << 11 >> length) & 0x3FF)
    slope = (square * fraction >> 5) + (linear << 5)
    return (constant + ((slope * fraction + (1 << 14)) >> 15)).astype(np.int16)


def logarithm(
    x: Operand, *, correction_bits: int, scale: int, xp: Namespace = primitives
) -> list[Operand]:
    """`scale * ln(x << correction_bits)`, and 0 for 0."""
    x = xp.maximum(x << correction_bits, 1).astype(np.int64)
    whole = _bit_length(x, xp) - 1
    fraction = (x << _LOG_BITS >> whole) - (1 << _LOG_BITS)
    segment, within = fraction >> _LOG_SEGMENT_BITS, fraction & ((1 << _LOG_SEGMENT_BITS) - 1)
    low, high = (xp.pick(_log2_excess(), segment + n) for n in range(2))
    log2 = (whole << _LOG_BITS) + fraction + low + ((high - low) * within >> _LOG_BITS)
    half = 1 << (_LOG_BITS - 1)
    scaled = (scale * ((_LN2 * log2 + half) >> _LOG_BITS) + half).astype(np.uint32) >> _LOG_BITS
    return [xp.minimum(scaled, _INT16_RANGE[1])]


@functools.cache
def _log2_excess() -> Array:
    """How far log2(1 + f) lies above f, at the ends of each segment."""
    f = np.linspace(0, 1, (1 << (_LOG_BITS - _LOG_SEGMENT_BITS)) + 1)
    return np.asarray(np.rint((np.log2(1 + f) - f) * 2**_LOG_BITS), np.int64)


def _bit_length(x: Operand, xp: Namespace) -> Operand:
    """Read from the exponent of a float64, so `x` must have no more than 53 bits."""
    return xp.maximum((x.astype(np.float64).view(np.int64) >> 52) - 1022, 0)


def shift_in(history: Array, samples: Array) -> Array:
    """Return `history` followed by `samples` on the last axis, and keep the end as the history."""
    joined = np.concatenate([history, samples], axis=-1)
    history[...] = joined[..., samples.shape[-1] :]
    return joined


def overlap_add(frames: Array, pending: Array, *, step: int) -> Array:
    """Sum frames that start `step` apart. `pending` holds the sums that are not yet complete."""
    *outer, count, _ = frames.shape
    samples = np.empty((*outer, count * step), frames.dtype)
    for index in range(count):
        frame = frames[..., index, :]
        if frames.dtype.kind == "i":
            pending[...] = np.clip(pending + frame.astype(np.int32), *_INT16_RANGE)
        else:
            pending += frame
        finished = samples[..., index * step : (index + 1) * step]
        finished[...] = shift_in(pending, np.zeros_like(finished))[..., :step]
    return samples
