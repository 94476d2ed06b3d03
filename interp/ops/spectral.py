"""Fourier transforms, speech features and the Hadamard rotation."""

from functools import partial

import numpy as np

from cker import spectral
from cker.recurrent import Dense
from cker.summation import FloatArithmetic
from interp.ir import Array, TensorType
from interp.ops.activation import UNBOUNDED
from interp.ops.custom_options import integer_option
from interp.ops.node import Node
from interp.ops.plan import Traced
from interp.ops.registry import operator


@operator("RFFT2D", inputs=("input", "fft_length"), types=("float32",))
def prepare_rfft2d(node: Node) -> Traced:
    x, lengths = node.input("input"), node.input("fft_length")
    if x.rank < 2:
        raise node.mismatch(x, "rank 2 or more", f"shape {x.shape}")
    node.expect_shape(lengths, (2,))
    height, width = node.integers(lengths)
    if min(height, width) < 1:
        raise node.mismatch(lengths, "positive lengths", (height, width))
    shape = (*x.shape[:-2], height, width // 2 + 1)
    kernel = partial(spectral.rfft2d, lengths=(height, width))
    return Traced((TensorType(shape, np.dtype(np.complex64)),), kernel)


@operator(
    "CUSTOM:AudioSpectrogram",
    inputs=("samples",),
    options={"magnitude_squared": False},
    types=("float32",),
)
def prepare_spectrogram(node: Node) -> Traced:
    samples = node.input("samples")
    length, channels = node.expect_rank(samples, 2)
    window, stride = integer_option(node, "window_size", 2), integer_option(node, "stride", 1)
    fft_length = 1 << (window - 1).bit_length()
    shape = (channels, max((length - window) // stride + 1, 0), fft_length // 2 + 1)
    squared = bool(node.options["magnitude_squared"])
    kernel = partial(
        spectral.spectrogram, window=window, stride=stride, shape=shape, squared=squared
    )
    return Traced((TensorType(shape, samples.dtype),), kernel)


@operator("CUSTOM:Mfcc", inputs=("spectrogram", "sample_rate"), types=("float32",))
def prepare_mfcc(node: Node) -> Traced:
    power, sample_rate = node.input("spectrogram"), node.input("sample_rate")
    channels, frames, bins = node.expect_rank(power, 3)
    if bins < 2:
        raise node.mismatch(power, "two or more frequencies", bins)
    node.expect_dtype(sample_rate, np.int32)
    node.expect_shape(sample_rate, (1,) * sample_rate.rank)
    low = integer_option(node, "lower_frequency_limit")
    high = integer_option(node, "upper_frequency_limit", low + 1)
    bands = spectral.MelBands(integer_option(node, "filterbank_channel_count", 1), low, high)
    coefficients = integer_option(node, "dct_coefficient_count", 1, bands.channels)
    if (rate := node.integers(sample_rate)[0]) < 2 * high:
        raise node.error(f"a sample rate of {rate} cannot carry {high} Hz")
    node.expect_room_for_tables(bands.channels * max(bins, coefficients))
    filters, cosines = _layer(bands.filters(bins, rate)), _layer(bands.cosines(coefficients))
    kernel = partial(spectral.mfcc, filters=filters, cosines=cosines)
    return Traced((TensorType((channels, frames, coefficients), power.dtype),), kernel)


@operator("CUSTOM:aeq.hadamard_rotation", inputs=("input",), types=("float32",))
def prepare_hadamard_rotation(node: Node) -> Traced:
    x, size = node.input("input"), integer_option(node, "hadamard_size", 1)
    if size.bit_count() != 1 or node.expect_rank(x, 2, 3)[-1] % size:
        raise node.error(f"hadamard_size {size} must be a power of two that divides {x.shape}")
    return Traced((x.type,), partial(spectral.hadamard_rotation, size=size))


def _layer(weights: Array) -> Dense:
    return Dense(weights.astype(np.float32), None, FloatArithmetic(UNBOUNDED))
