"""The fixed-point stages of TFLite Micro's audio front end. Unsigned results wrap, as in C."""

import functools
from typing import NamedTuple

import numpy as np

from cker import fixed_fft
from cker.types import Array, DataError

_INT16_RANGE = (-(2**15), 2**15 - 1)
_LOG_BITS, _LOG_SEGMENT_BITS = 16, 9
_LN2 = round(np.log(2) * 2**_LOG_BITS)
_SNR_BITS, _PCAN_BITS = 12, 6


def window(samples: Array, weights: Array, *, shift: int) -> Array:
    return np.asarray(np.clip(samples.astype(np.int32) * weights >> shift, *_INT16_RANGE))


def auto_scale(samples: Array) -> tuple[Array, int]:
    """Shift left until the loudest sample fills 16 bits. Returns the shift too."""
    peak = int(np.abs(samples.astype(np.int32)).max(initial=0))
    bits = max(15 - peak.bit_length(), 0) if peak else 0
    return samples << bits, bits


def rfft(samples: Array, *, length: int) -> Array:
    """Bins as interleaved real and imaginary parts."""
    if samples.dtype.kind == "i":
        return fixed_fft.rfft(samples, length)
    return np.fft.rfft(samples.astype(np.float64), length).view(np.float64)


def irfft(pairs: Array) -> Array:
    if pairs.dtype.kind == "i":
        return fixed_fft.irfft(pairs)
    return np.fft.irfft(pairs.astype(np.float64).view(np.complex128))


def energy(pairs: Array, *, start: int, end: int) -> Array:
    """The squared magnitudes of bins `start` to `end`, and 0 elsewhere."""
    energies = np.zeros(len(pairs) // 2, np.uint32)
    energies[start:end] = np.square(pairs.reshape(-1, 2)[start:end], dtype=np.int64).sum(axis=1)
    return energies


class FilterBank(NamedTuple):
    """Each band's bins feed one channel with `weights` and the next with `unweights`."""

    bins: Array
    weights: Array
    unweights: Array
    band_edges: Array
    """Where each band starts in the other arrays, and where the last one ends."""

    def accumulate(self, energies: Array, *_tables: Array) -> Array:
        values = energies[self.bins].astype(np.int64)
        own, passed_on = (self._band_sums(values * w) for w in (self.weights, self.unweights))
        channels: Array = (own[1:] + passed_on[:-1]).view(np.uint64)
        return channels

    def _band_sums(self, values: Array) -> Array:
        return np.diff(np.cumulative_sum(values, include_initial=True)[self.band_edges])


def square_root(x: Array, scale_bits: Array) -> Array:
    """The nearest root, held within half as many bits as `x` needs (32 or 64), scaled down."""
    bits = scale_bits.item()
    if not 0 <= bits < 32:
        raise DataError(f"scale_bits: expected 0 to 31, found {bits}")
    root = np.minimum(np.sqrt(x), 2**32 - 1).astype(np.uint64)
    root -= root * root > x  # float64 may have rounded up
    root += x - root * root > root
    result: Array = np.where(x >> 32, np.minimum(root, 2**32 - 1), np.minimum(root, 2**16 - 1))
    return result >> int(bits)


class NoiseFilter(NamedTuple):
    """A running estimate of each channel's noise. The factors are fractions of `2 ** bits`."""

    signal_factors: Array
    noise_factors: Array
    least_remaining: int
    bits: int
    headroom_bits: int
    clamps_noise: bool

    def subtract(self, signal: Array, noise: Array) -> Array:
        """The signal without its noise. Updates `noise`."""
        scaled = signal << self.headroom_bits
        noise[...] = (scaled * self.signal_factors + noise * self.noise_factors) >> self.bits
        removed = np.minimum(noise, scaled)
        if self.clamps_noise:
            noise[...] = removed
        floor = (signal.astype(np.uint64) * self.least_remaining >> self.bits).astype(np.uint32)
        result: Array = np.maximum((scaled - removed) >> self.headroom_bits, floor)
        return result


def pcan(signal: Array, noise: Array, gain_table: Array, *, snr_shift: int) -> Array:
    """Per-channel amplitude normalisation: a gain that falls with the noise, then a soft knee."""
    gain = _interpolate_gain(noise.astype(np.int64), gain_table.astype(np.int64))
    snr = (signal.astype(np.uint64) * gain.astype(np.uint32) >> snr_shift).astype(np.uint32)
    quadratic = snr * snr >> (2 + 2 * _SNR_BITS - _PCAN_BITS)
    linear = (snr >> (_SNR_BITS - _PCAN_BITS)) - (1 << _PCAN_BITS)
    return np.where(snr < 2 << _SNR_BITS, quadratic, linear)


def _interpolate_gain(x: Array, table: Array) -> Array:
    """The table has the values for 0 to 2, then a parabola in four entries for each octave."""
    length = _bit_length(x)
    start = np.where(x <= 2, x, 4 * length - 6)
    if start.max(initial=0) + 2 >= len(table):
        raise DataError(f"a gain table of {len(table)} entries is too short for the noise")
    fraction = np.where(x <= 2, 0, (x << 11 >> length) & 0x3FF)
    slope = (table[start + 2] * fraction >> 5) + (table[start + 1] << 5)
    gain: Array = (table[start] + ((slope * fraction + (1 << 14)) >> 15)).astype(np.int16)
    return gain


def logarithm(x: Array, *, correction_bits: int, scale: int) -> Array:
    """`scale * ln(x << correction_bits)`, and 0 for 0."""
    x = np.maximum(x << correction_bits, 1).astype(np.int64)
    whole = _bit_length(x) - 1
    fraction = (x << _LOG_BITS >> whole) - (1 << _LOG_BITS)
    segment, within = np.divmod(fraction, 1 << _LOG_SEGMENT_BITS)
    low, high = _log2_excess()[segment], _log2_excess()[segment + 1]
    log2 = (whole << _LOG_BITS) + fraction + low + ((high - low) * within >> _LOG_BITS)
    half = 1 << (_LOG_BITS - 1)
    scaled = (scale * ((_LN2 * log2 + half) >> _LOG_BITS) + half).astype(np.uint32) >> _LOG_BITS
    result: Array = np.minimum(scaled, _INT16_RANGE[1])
    return result


@functools.cache
def _log2_excess() -> Array:
    """How far log2(1 + f) lies above f, at the ends of each segment."""
    f = np.linspace(0, 1, (1 << (_LOG_BITS - _LOG_SEGMENT_BITS)) + 1)
    return np.asarray(np.rint((np.log2(1 + f) - f) * 2**_LOG_BITS), np.int64)


def _bit_length(x: Array) -> Array:
    lengths: Array = np.frexp(x)[1].astype(np.int64)
    return lengths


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
