"""Sound files, resampled and cut into frames of the length that an input takes."""

import io
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from interp.errors import InputError, SetupError
from interp.formats.metadata import TensorNotes
from interp.ir import Array
from interp.runtime.ports import Port
from interp.tools.extras import require
from interp.tools.media.options import Reading

# A last frame that is mostly padding would count for as much as any other.
_LEAST_TAIL = 0.25


def read_frames(content: bytes, port: Port, notes: TensorNotes, reading: Reading) -> list[Array]:
    """Samples of -1 to 1, or 16-bit PCM for a plain int16 input. Silence fills the last frame."""
    samples, file_rate = _decoded(content)
    channels = notes.channels or 1
    takes_pcm = port.dtype == np.int16 and not port.quantization
    shape = _frame_shape(port, channels)
    if shape is None or not (takes_pcm or port.quantization or port.dtype.kind == "f"):
        raise InputError(f"input {port.name!r} is {port}, which is no waveform")
    rate = reading.sample_rate or notes.sample_rate
    if not rate:
        raise SetupError(
            f"the model does not say at what rate input {port.name!r} takes sound; give "
            f"--sample-rate (this file has {file_rate} Hz)"
        )
    if samples.shape[1] != channels:
        samples = samples.mean(axis=1, keepdims=True).repeat(channels, axis=1)
    if rate != file_rate:
        samples = require("soxr", "audio").resample(samples, file_rate, rate)
    if takes_pcm:
        samples = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    if -1 in shape:
        return [samples.reshape(shape)]
    length = math.prod(shape) // channels
    frames = _frames(samples, length, reading.hop or length, 0 if reading.stream else _LEAST_TAIL)
    return [frame.T.reshape(shape) for frame in frames]


def _decoded(content: bytes) -> tuple[Array, int]:
    soundfile = require("soundfile", "audio")
    try:
        samples, rate = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read the sound: {error.error_string}") from None
    if not len(samples):
        raise InputError("it holds no samples")
    return samples, rate


def _frame_shape(port: Port, channels: int) -> tuple[int, ...] | None:
    """With -1 where the input takes a clip of any length. None if it has no one axis for time."""
    shape = list(port.shape_signature)
    if len(shape) > 1 and shape[0] == -1 and shape[1:] != [channels]:
        shape[0] = 1
    long_axes = [size for size in shape if size != 1]
    if long_axes[1:] not in ([], [channels]) or 0 in shape:
        return None
    return tuple(shape) if -1 in shape or math.prod(shape) % channels == 0 else None


def _frames(samples: Array, length: int, hop: int, least_tail: float) -> Array:
    """Frames, channels and time."""
    count = 1 + max(0, math.ceil((len(samples) - length) / hop - least_tail))
    missing = max(0, (count - 1) * hop + length - len(samples))
    return sliding_window_view(np.pad(samples, [(0, missing), (0, 0)]), length, 0)[::hop][:count]
