"""From pixels of 0 to 255 to the values that an input takes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import numpy.typing as npt

from interp.errors import InputError, SetupError
from interp.formats.metadata import TensorNotes
from interp.ir import Array
from interp.runtime.inputs import gather_inputs
from interp.runtime.ports import Port
from interp.tools.media.layout import Layout
from interp.tools.media.options import Reading

_PIXELS = np.arange(256, dtype=np.uint8)


def pixel_scaler(port: Port, notes: TensorNotes, reading: Reading) -> Callable[[Array], Array]:
    """A function of uint8 arrays that are laid out as the input is."""
    normalization = reading.normalization or notes.normalization
    takes_bytes = port.dtype in (np.uint8, np.int8)

    def span_whole_range(pixels: Array) -> Array:
        return pixels if port.dtype == np.uint8 else (pixels ^ np.uint8(128)).view(np.int8)

    if reading.dtype == "int8" and port.dtype == np.int8:
        return lambda pixels: pixels.view(np.int8)
    if takes_bytes and not reading.normalization and not (normalization and port.quantization):
        return span_whole_range
    if not normalization:
        raise SetupError(
            f"input {port.name!r} is {port}, and the model does not say how to scale pixels; give "
            "--range LO,HI (often 0,1 or -1,1 or 0,255), or --mean and --std"
        )
    tables = _tables(port, *normalization)
    # Metadata often rounds a scale that is meant to leave the pixels as they are.
    if takes_bytes and np.abs(tables.astype(int) - span_whole_range(_PIXELS)).max() <= 1:
        return span_whole_range
    if len(tables) == 1:
        return lambda pixels: np.asarray(tables[0].take(pixels))
    return _by_channel(tables, port)


def _tables(port: Port, mean: npt.ArrayLike, std: npt.ArrayLike) -> Array:
    """What each pixel becomes, for all channels or for each."""
    layout = Layout.of(port.shape_signature)
    channels = layout.channels if layout else 1
    if not {np.size(mean), np.size(std)} <= {1, channels} or not np.all(std):
        raise SetupError(
            f"input {port.name!r} has {channels} channel(s), which the mean and std do not suit; "
            "give --mean and --std one value, or one for each channel"
        )
    mean, std = (np.asarray(values, np.float32).reshape(-1, 1) for values in (mean, std))
    real = (_PIXELS - mean) / std
    if port.dtype.kind in "iu" and not port.quantization:
        limits = np.iinfo(port.dtype)
        if not limits.min <= real.min().round() <= real.max().round() <= limits.max:
            raise SetupError(f"input {port.name!r} is {port}, which the scaled pixels do not fit")
        return np.asarray(real.round(), port.dtype)
    table_port = replace(port, shape=real.shape, shape_signature=real.shape)
    return gather_inputs([table_port], [real], {})[0]


def _by_channel(tables: Array, port: Port) -> Callable[[Array], Array]:
    layout = Layout.of(port.shape_signature)
    axis = -3 if layout and layout.channels_first else -1

    def scale(pixels: Array) -> Array:
        if pixels.ndim < 3 or pixels.shape[axis] != len(tables):
            raise InputError(f"input {port.name!r}: expected {port}, found shape {pixels.shape}")
        planes = np.unstack(pixels, axis=axis)
        return np.stack([table.take(plane) for table, plane in zip(tables, planes)], axis)

    return scale
