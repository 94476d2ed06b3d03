"""TFLite Micro's Signal operators that turn a frame of audio into features."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt

from cker import audio_frontend
from interp.ir import Array, Tensor, TensorType
from interp.ops.custom_options import integer_option
from interp.ops.node import Node
from interp.ops.plan import Elementwise, Formula, Plan, Traced
from interp.ops.registry import operator
from interp.ops.resources import zero_state

_FFT_TYPES = ("int16", "int32", "float32")
_BAND_ROLES = ("frequency_starts", "weight_starts", "widths")


@operator("CUSTOM:SignalWindow", inputs=("input", "weights"), types=("int16",))
def prepare_window(node: Node) -> Plan:
    x = node.input("input")
    _vector(node, "weights", np.int16, last_size(node, x))
    shift = integer_option(node, "shift", 0, 31)
    return Elementwise((x.type,), Formula.of(audio_frontend.window, shift=shift))


@operator("CUSTOM:SignalFftAutoScale", inputs=("input",), outputs=2, types=("int16",))
def prepare_auto_scale(node: Node) -> Plan:
    shift = TensorType((), np.dtype(np.int32))
    return Traced((_vector(node, "input", np.int16).type, shift), audio_frontend.auto_scale)


@operator("CUSTOM:SignalRfft", inputs=("input",), types=_FFT_TYPES)
def prepare_rfft(node: Node) -> Plan:
    x, length = node.input("input"), _fft_length(node)
    if last_size(node, x) > length:
        raise node.mismatch(x, f"at most {length} samples", f"shape {x.shape}")
    bins = TensorType((*x.shape[:-1], length + 2), x.dtype)
    return Traced((bins,), partial(audio_frontend.rfft, length=length))


@operator("CUSTOM:SignalIrfft", inputs=("input",), types=_FFT_TYPES)
def prepare_irfft(node: Node) -> Plan:
    x, length = node.input("input"), _fft_length(node)
    node.expect_shape(x, (*x.shape[:-1], length + 2))
    return Traced((TensorType((*x.shape[:-1], length), x.dtype),), audio_frontend.irfft)


@operator("CUSTOM:SignalEnergy", inputs=("input",), types=("int16",))
def prepare_energy(node: Node) -> Plan:
    pairs = _vector(node, "input", np.int16)
    bins = pairs.size // 2
    node.expect_shape(pairs, (2 * bins,))
    end = integer_option(node, "end_index", 0, bins)
    start = integer_option(node, "start_index", 0, end)
    return _gives_vector(bins, np.uint32, partial(audio_frontend.energy, start=start, end=end))


@operator(
    "CUSTOM:SignalFilterBank",
    inputs=("input", "weights", "unweights", *_BAND_ROLES),
    types=("uint32",),
)
def prepare_filter_bank(node: Node) -> Plan:
    energies, channels = _vector(node, "input", np.uint32), integer_option(node, "num_channels")
    weights = node.value(_vector(node, "weights", np.int16))
    unweights = node.value(_vector(node, "unweights", np.int16, weights.size))
    frequency_starts, weight_starts, widths = (
        node.value(_vector(node, role, np.int16, channels + 1)) for role in _BAND_ROLES
    )
    widths = np.maximum(widths, 0)
    edges = np.cumulative_sum(widths, include_initial=True)
    node.expect_room_for_tables(int(edges[-1]))
    bins, taps = (
        np.repeat(starts - edges[:-1], widths) + np.arange(edges[-1])
        for starts in (frequency_starts, weight_starts)
    )
    if np.any((bins < 0) | (bins >= energies.size) | (taps < 0) | (taps >= weights.size)):
        raise node.error("a band reaches outside the input or the weights")
    # A band's bins feed one channel with `weights`, and the next with `unweights`.
    bands = np.arange(channels + 1).repeat(widths)
    bank = audio_frontend.FilterBank(
        bins=bins.repeat(2),
        weights=np.column_stack([weights[taps], unweights[taps]]).ravel(),
        channels=np.column_stack([bands - 1, bands]).ravel(),
        size=channels,
    )
    return _gives_vector(channels, np.uint64, bank.accumulate)


@operator("CUSTOM:SignalFilterBankSquareRoot", inputs=("input", "scale_bits"), types=("uint64",))
def prepare_square_root(node: Node) -> Plan:
    node.expect_dtype(node.input("scale_bits"), np.int32)
    node.expect_shape(node.input("scale_bits"), (), (1,))
    channels = _vector(node, "input", np.uint64).size
    return _gives_vector(channels, np.uint32, audio_frontend.square_root)


@operator(
    "CUSTOM:SignalFilterBankSpectralSubtraction",
    inputs=("input",),
    outputs=2,
    options={"clamping": False},
    types=("uint32",),
    stateful=True,
)
def prepare_spectral_subtraction(node: Node) -> Plan:
    channels = integer_option(node, "num_channels")
    signal = _vector(node, "input", np.uint32, channels)

    def alternating(name: str) -> Array:
        even_and_odd = [integer_option(node, option) for option in (name, f"alternate_{name}")]
        return np.array(even_and_odd, np.uint64)[np.arange(channels) % 2]

    noise_filter = audio_frontend.NoiseFilter(
        signal_factors=alternating("smoothing"),
        noise_factors=alternating("one_minus_smoothing"),
        least_remaining=integer_option(node, "min_signal_remaining"),
        bits=integer_option(node, "spectral_subtraction_bits", 0, 63),
        headroom_bits=integer_option(node, "smoothing_bits", 0, 31),
        clamps_noise=bool(node.options["clamping"]),
    )
    noise = zero_state(node, signal.shape, signal.dtype)
    return Traced((signal.type,) * 2, noise_filter.subtract, state=noise)


@operator("CUSTOM:SignalPCAN", inputs=("input", "noise", "gain_table"), types=("uint32",))
def prepare_pcan(node: Node) -> Plan:
    signal = _vector(node, "input", np.uint32)
    _vector(node, "noise", np.uint32, signal.size)
    _vector(node, "gain_table", np.int16)
    shift = integer_option(node, "snr_shift", 0, 63)
    return Traced((signal.type,), partial(audio_frontend.pcan, snr_shift=shift))


@operator("CUSTOM:SignalFilterBankLog", inputs=("input",), types=("uint32",))
def prepare_logarithm(node: Node) -> Plan:
    kernel = partial(
        audio_frontend.logarithm,
        correction_bits=integer_option(node, "input_correction_bits", 0, 31),
        scale=integer_option(node, "output_scale"),
    )
    return _gives_vector(_vector(node, "input", np.uint32).size, np.int16, kernel)


def last_size(node: Node, tensor: Tensor) -> int:
    if tensor.rank == 0:
        raise node.mismatch(tensor, "rank 1 or more", "a scalar")
    return tensor.shape[-1]


def _vector(node: Node, role: str, dtype: npt.DTypeLike, size: int | None = None) -> Tensor:
    tensor = node.input(role)
    node.expect_dtype(tensor, dtype)
    node.expect_shape(tensor, (tensor.size if size is None else size,))
    return tensor


def _gives_vector(size: int, dtype: npt.DTypeLike, kernel: Callable[..., object]) -> Plan:
    return Traced((TensorType((size,), np.dtype(dtype)),), kernel)


def _fft_length(node: Node) -> int:
    length = integer_option(node, "fft_length", 2)
    if length % 2 or (node.input("input").dtype.kind == "i" and length.bit_count() != 1):
        raise node.unsupported(f"fft_length {length} must be even, and for integers a power of 2")
    return length
