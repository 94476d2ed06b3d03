"""Scales and zero points to and from their records."""

from collections.abc import Callable, Sequence

import numpy as np

from interp.errors import ModelError, UnsupportedError
from interp.formats.flatbuffer import Record
from interp.formats.places import pick
from interp.ir import Array, Quantization, Shape, Tensor


def decode_quantization(
    record: Record, tensor: Tensor, tensors: Sequence[Tensor]
) -> Quantization | None:
    """Blockwise parameters are themselves constants, which are found among `tensors`."""
    kind, details = record["details"] or (None, {})
    if kind == "BlockwiseQuantization":
        return _decode_blockwise(details, tensor.shape, tensors)
    if kind not in (None, "CustomQuantization"):
        raise UnsupportedError(f"{kind} is not supported")
    scales, zero_points = record["scale"], record["zero_point"]
    if scales is None or not scales.size:
        return None
    if zero_points is None or not zero_points.size:
        zero_points = np.zeros(1, np.int64)
    if zero_points.size not in (1, scales.size):
        raise ModelError(f"it has {scales.size} scales, but {zero_points.size} zero points")
    # Some converters give a bias the axis of its filter.
    axis = record["quantized_dimension"] if tensor.rank > 1 and scales.size > 1 else 0
    return Quantization(scales.copy(), np.full(scales.shape, zero_points, np.int64), axis)


def encode_quantization(tensor: Tensor, add_tensor: Callable[[Tensor], int]) -> Record | None:
    quantization = tensor.quantization
    if quantization is None:
        return None
    scales, zero_points = quantization.scales, quantization.zero_points
    if not quantization.block_size:
        return {
            "scale": scales,
            "zero_point": zero_points,
            "quantized_dimension": quantization.axis,
        }
    if quantization.axis != tensor.rank - 1:
        raise UnsupportedError("a file can hold quantisation blocks along the last axis only")
    with np.errstate(over="ignore"):
        halves = scales.astype(np.float16)  # the type that LiteRT's kernels read
    stored_scales = halves if np.array_equal(halves, scales) else scales
    details = {
        "scales": add_tensor(Tensor.constant(f"{tensor.name}_scales", stored_scales)),
        "zero_points": -1,
        "block_size": quantization.block_size,
    }
    if zero_points.any():
        stored = Tensor.constant(f"{tensor.name}_zero_points", zero_points.astype(np.int32))
        details["zero_points"] = add_tensor(stored)
    return {"details": ("BlockwiseQuantization", details)}


def _decode_blockwise(details: Record, shape: Shape, tensors: Sequence[Tensor]) -> Quantization:
    """Blocks lie along the last axis, whatever `quantized_dimension` says."""
    block_size = details["block_size"]
    block_shape = details.get("block_shape")
    if block_shape is not None and block_shape.size:
        *outer, block_size = block_shape.tolist()
        if any(size != 1 for size in outer):
            raise UnsupportedError("quantisation blocks that span several axes are not supported")
    if not shape or block_size <= 0 or shape[-1] % block_size:
        raise ModelError(f"quantisation blocks of {block_size} do not divide shape {shape}")
    in_blocks = (*shape[:-1], shape[-1] // block_size)

    def parameter(name: str, kinds: str) -> Array:
        data = pick(tensors, details[name], "tensor").data
        if data is None or data.dtype.kind not in kinds or data.size != np.prod(in_blocks):
            raise ModelError(f"its blockwise {name} are not constant numbers of shape {in_blocks}")
        return data.reshape(in_blocks)

    with np.errstate(all="ignore"):
        scales = parameter("scales", "f").astype(np.float32)
    zero_points = 0 if details["zero_points"] < 0 else parameter("zero_points", "iu")
    return Quantization(
        scales, np.full(in_blocks, zero_points, np.int64), len(shape) - 1, block_size
    )
