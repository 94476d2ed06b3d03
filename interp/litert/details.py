"""Tensors and operations, described with LiteRT's keys and types."""

from typing import Any

import numpy as np

from interp.ir import Operation, Quantization, Shape, Tensor
from interp.ir.graph import CUSTOM_PREFIX
from interp.ir.tensor import RESOURCE, STRING, VARIANT

type Details = dict[str, Any]

_SCALAR_TYPES = {STRING: np.bytes_, RESOURCE: np.object_, VARIANT: np.object_}


def tensor_details(tensor: Tensor, shape: Shape, compress_zero_points: bool) -> Details:
    """`tensor` is as the file has it, and `shape` is its shape at present."""
    found = tensor.quantization or Quantization.of([])
    zero_points = found.zero_points.reshape(-1).astype(np.int32)
    if compress_zero_points and (zero_points == zero_points[:1]).all():
        zero_points = zero_points[:1]
    signature = tensor.shape_signature if tensor.dynamic_axes else shape
    return {
        "name": tensor.name,
        "index": tensor.index,
        "shape": np.array(shape, np.int32),
        "shape_signature": np.array(signature, np.int32),
        "dtype": _scalar_type(tensor),
        "quantization": (found.scale, found.zero_point) if found.per_tensor else (0.0, 0),
        "quantization_parameters": {
            "scales": found.scales.astype(np.float16 if found.block_size else np.float32).ravel(),
            "zero_points": zero_points,
            "quantized_dimension": found.axis,
            "block_size": found.block_size,
        },
        "sparsity_parameters": {},
    }


def operation_details(operation: Operation) -> Details:
    return {
        "index": operation.index,
        "op_name": operation.kind.removeprefix(CUSTOM_PREFIX),
        "inputs": np.array([t.index if t else -1 for t in operation.inputs], np.int32),
        "outputs": np.array([tensor.index for tensor in operation.outputs], np.int32),
        "operand_types": list(map(_scalar_type, operation.operands)),
        "result_types": list(map(_scalar_type, operation.outputs)),
    }


def _scalar_type(tensor: Tensor) -> type:
    return _SCALAR_TYPES.get(tensor.dtype, tensor.dtype.type)
