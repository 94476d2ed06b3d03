"""Bare numbers, from raw bytes or text, given the shape and the type of an input."""

import functools
import math

import numpy as np

from interp.errors import InputError, SetupError
from interp.formats.metadata import TensorNotes
from interp.ir import Array, DType
from interp.runtime.inputs import dequantized
from interp.runtime.ports import Port
from interp.tools.media.columns import choose_columns
from interp.tools.media.layout import Layout
from interp.tools.media.numbers import read_numbers
from interp.tools.media.options import Reading
from interp.tools.media.signs import look_unsigned


def read_raw(content: bytes, port: Port, reading: Reading) -> Array:
    """Little-endian values of the input's own type, unless `reading` says otherwise."""
    dtype = _stated_dtype(reading) or port.dtype
    layout = Layout.of(port.shape_signature)
    if dtype.hasobject:
        return np.array(content, object).reshape(port.shape)
    try:
        if len(content) % dtype.itemsize:
            raise InputError(f"{len(content)} bytes are no whole number of {dtype} values")
        values = _arranged(np.frombuffer(content, dtype.newbyteorder("<"))[None], port, reading)
    except InputError as error:
        raise InputError(f"{error}; --dtype gives the file's type, if it is not {dtype}") from None
    if layout and dtype == np.int8 and not reading.dtype and look_unsigned(values, layout):
        raise SetupError(
            "its bytes look like pixels of 0 to 255, and the input is int8; give --dtype uint8 "
            "if they are, or --dtype int8 to use them as they are"
        )
    return values


def read_text(lines: list[str], port: Port, notes: TensorNotes, reading: Reading) -> Array:
    def choose(headers: list[list[str]], usable: list[int]) -> list[int]:
        wanted = reading.column_names or (notes.labels if headers else ())
        return choose_columns(headers, usable, wanted)

    arrange = functools.partial(_arranged, port=port, reading=reading)
    values = read_numbers(lines, reading.decimal, choose, arrange)
    dtype = _stated_dtype(reading) or _meant_dtype(values, port)
    if dtype.kind not in "iub":
        return values
    if not _holds(dtype, values):
        raise InputError(f"expected whole numbers that fit {dtype}")
    return values.astype(dtype)


def _stated_dtype(reading: Reading) -> DType | None:
    if reading.dtype:
        return np.dtype(reading.dtype)
    return np.dtype(np.uint8) if reading.normalization else None


def _arranged(table: Array, port: Port, reading: Reading) -> Array:
    """One input's values in any rows, or a sample or a frame in each row."""
    size, (rows, columns) = math.prod(port.shape), table.shape
    dynamic = [axis for axis, extent in enumerate(port.shape_signature) if extent < 0]
    if table.size == size:
        return table.reshape((1,) * reading.stream + port.shape)
    if rows > 1 and columns > 1 and np.array_equal(table[0], np.arange(columns)):
        if columns != size and table[1:].size == size:
            return _arranged(table[1:], port, reading)
        raise InputError(
            "its first row counts 0, 1..., and may be a header; delete it, or if it is data, "
            "save the table as .npy"
        )
    if size and reading.stream and table.size % size == 0:
        return table.reshape(-1, *port.shape)
    if columns == size and port.shape[:1] == (1,):
        return table.reshape(rows, *port.shape[1:])
    if len(dynamic) == 1 and (dynamic != [0] or len(port.shape) == 1):
        shape = port.shape_signature
        if size and table.size % -math.prod(shape) == 0:
            return table.reshape(shape)
    found = f"{rows} rows of {columns}" if rows > 1 else columns
    raise InputError(f"input {port.name!r} is {port}, which takes {size} value(s); found {found}")


def _meant_dtype(values: Array, port: Port) -> DType:
    """Whole numbers for a quantised input may be the stored values or the real ones."""
    if not port.quantization or port.dtype.kind not in "iu":
        return port.dtype
    if not _holds(port.dtype, values):
        return values.dtype
    limits = np.iinfo(port.dtype)
    low, high = dequantized(np.array([limits.min, limits.max]), port)
    span = high - low
    far_outside = values.min(initial=0) < low - span or values.max(initial=0) > high + span
    if far_outside or np.array_equal(dequantized(values.astype(port.dtype), port), values):
        return port.dtype
    raise SetupError(
        f"its whole numbers may be the stored values of input {port.name!r}, or real ones; give "
        f"--dtype {port.dtype} or --dtype float32"
    )


def _holds(dtype: DType, values: Array) -> bool:
    """Text is read as float64, which is exact up to 2**53."""
    with np.errstate(invalid="ignore"):
        return bool(np.all((values.astype(dtype) == values) & (np.abs(values) < 2**53)))
