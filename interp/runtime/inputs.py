"""The rules by which `Model.run` accepts, converts or refuses what it is given."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cker.affine import Affine, quantize
from interp.errors import InputError
from interp.ir import Array, Quantization
from interp.ir.tensor import describe_type, dtype_name
from interp.runtime.ports import Port, position_of


def gather_inputs(
    ports: Sequence[Port], positional: Sequence[Any], named: Mapping[str, Any]
) -> list[Array]:
    """The inputs in the graph's order, of the model's dtypes, with any missing batch axis added."""
    values = in_port_order(ports, positional, named)
    return [_with_batch_axis(_converted(value, port), port) for value, port in zip(values, ports)]


def in_port_order(
    ports: Sequence[Port], positional: Sequence[Any], named: Mapping[str, Any]
) -> list[Any]:
    names = [port.name for port in ports]
    if len(positional) > len(ports):
        raise InputError(f"expected the {len(ports)} input(s) {names}, found {len(positional)}")
    values = dict(enumerate(positional))
    for name, value in named.items():
        position = position_of(name, ports, "input")
        if position in values:
            raise InputError(f"input {name!r} is given twice")
        values[position] = value
    missing = [f"{port.name!r} ({port})" for i, port in enumerate(ports) if i not in values]
    if missing:
        raise InputError(f"missing input(s): {', '.join(missing)}")
    return [values[position] for position in range(len(ports))]


def split_batch(
    ports: Sequence[Port], arrays: Sequence[Array], stateful: bool
) -> list[list[Array]] | None:
    """None if the arrays suit the model as they are. Otherwise each sample's inputs."""
    unfit = [(port, array) for port, array in zip(ports, arrays) if not port.admits(array.shape)]
    if not unfit:
        return None
    for port, array in unfit:
        is_batch = array.ndim and len(array) and port.admits((1, *array.shape[1:]))
        if not is_batch or stateful:
            advice = "the model has state, so run one sample at a time" if is_batch else None
            raise _wrong_shape(port, array, advice or _shape_advice(port, array))
    count = len(unfit[0][1])
    for port, array in zip(ports, arrays):
        if not array.ndim or len(array) != count:
            raise _wrong_shape(port, array, f"give every input a batch of {count}, or none of them")
    return [[array[sample : sample + 1] for array in arrays] for sample in range(count)]


def dequantized(array: Array, port: Port) -> Array:
    if not _is_quantized(port):
        return array
    scales, zero_points = _parameters(port.quantization, array.ndim)
    return np.asarray((array - zero_points).astype(np.float32) * scales)


def _converted(value: Any, port: Port) -> Array:
    try:
        array = np.asarray(value, object if port.dtype.hasobject else None)
    except ValueError as error:
        raise InputError(f"input {port.name!r} is not an array: {error}") from None
    if port.dtype.hasobject:
        return encoded(array, port)
    given, wanted = array.dtype, port.dtype
    if given.newbyteorder("=") == wanted:
        return array.astype(wanted, copy=False)
    if _is_float(given) and _is_quantized(port):
        return _quantized(array, port)
    if (_is_float(given) and _is_float(wanted)) or given.kind == wanted.kind == "c":
        with np.errstate(over="ignore"):
            return array.astype(wanted)
    if (
        given.kind in "iu"
        and wanted.kind in "iu"
        and wanted.itemsize >= 4
        and not _is_quantized(port)
    ):
        limits = np.iinfo(wanted)
        if array.size and not limits.min <= int(array.min()) <= int(array.max()) <= limits.max:
            raise _mismatch(port, array, f"some values do not fit {wanted}")
        return array.astype(wanted)
    raise _mismatch(port, array, _dtype_advice(port))


def _quantized(array: Array, port: Port) -> Array:
    if np.isnan(array).any():
        raise _mismatch(port, array, "NaN cannot be quantised")
    scales, zero_points = _parameters(port.quantization, len(port.shape))
    limits = np.iinfo(port.dtype)
    target = Affine(scales, zero_points, port.dtype, (limits.min, limits.max))
    with np.errstate(all="ignore"):
        return np.asarray(quantize(array.astype(np.float32), target=target))


def encoded(array: Array, port: Port) -> Array:
    if array.dtype.hasobject and {*map(type, array.ravel().tolist())} == {bytes}:
        return array
    if not all(isinstance(item, str | bytes) for item in array.flat):
        raise _mismatch(port, array, "pass str or bytes")
    items = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
    return np.array(items, object).reshape(array.shape)


def _parameters(quantization: Quantization | None, rank: int) -> tuple[Array, Array]:
    """The scales and zero points, shaped to broadcast."""
    assert quantization
    shape = () if quantization.per_tensor else (-1,) + (1,) * (rank - 1 - quantization.axis)
    return quantization.scales.reshape(shape), quantization.zero_points.reshape(shape)


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _is_quantized(port: Port) -> bool:
    return port.dtype.kind in "iu" and port.quantization is not None and port.quantization.scale > 0


def _with_batch_axis(array: Array, port: Port) -> Array:
    return array[None] if port.admits((1, *array.shape)) else array


def _dtype_advice(port: Port) -> str:
    if _is_quantized(port):
        return (
            f"pass the stored {port.dtype} values, or real values as floats (for pixels, "
            "normalised as in training), which are then quantised"
        )
    if _is_float(port.dtype):
        return "convert it to floats in the range that the model was trained on"
    return f"convert it to {dtype_name(port.dtype)}"


def _shape_advice(port: Port, array: Array) -> str:
    if array.ndim in (3, 4) and len(port.shape) == 4:
        if port.admits((1, *array.shape[-2:], array.shape[-3])):
            return "the model takes channels last, so use numpy.moveaxis(x, -3, -1)"
        if port.admits((1, array.shape[-1], *array.shape[-3:-1])):
            return "the model takes channels first, so use numpy.moveaxis(x, -1, -3)"
    return "resize or reshape it"


def _wrong_shape(port: Port, array: Array, advice: str) -> InputError:
    """It names no dtype, since the array may have been converted from the one that was given."""
    return InputError(f"input {port.name!r}: expected {port}, found shape {array.shape}; {advice}")


def _mismatch(port: Port, array: Array, advice: str) -> InputError:
    found = describe_type(array.dtype, array.shape)
    return InputError(f"input {port.name!r}: expected {port}, found {found}; {advice}")
