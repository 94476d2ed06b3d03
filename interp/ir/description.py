"""Tensors and operations as plain data, which `json.dumps` turns into strictly valid JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from interp.ir.graph import Graph, Operation
from interp.ir.tensor import Quantization, Tensor, dtype_name


def describe_tensor(tensor: Tensor) -> dict[str, Any]:
    return {
        "name": tensor.name,
        "index": tensor.index,
        "dtype": dtype_name(tensor.dtype),
        "bits": tensor.bits,
        "shape": list(tensor.shape),
        "dynamic_axes": sorted(tensor.dynamic_axes),
        "quantization": describe_quantization(tensor.quantization),
        "constant": tensor.is_constant,
        "variable": tensor.is_variable,
    }


def describe_operation(operation: Operation, roles: Sequence[str] = ()) -> dict[str, Any]:
    """`roles` names the inputs as the operator does; the last one serves for any beyond it."""

    def describe_input(position: int, tensor: Tensor) -> dict[str, Any]:
        role = {"role": roles[min(position, len(roles) - 1)]} if roles else {}
        return role | describe_tensor(tensor)

    return {
        "type": operation.kind,
        "index": operation.index,
        "origins": [origin.index for origin in operation.origins],
        "options": jsonable(operation.options),
        "inputs": [
            x and describe_input(position, x) for position, x in enumerate(operation.inputs)
        ],
        "outputs": [describe_tensor(tensor) for tensor in operation.outputs],
    }


def jsonable(value: Any) -> Any:
    """JSON has no NaN or infinity, so those become the strings that `float` and `Number` read."""
    match value:
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case np.ndarray() if value.dtype.kind in "biuf" and np.isfinite(value).all():
            return value.tolist()  # which spares a large one a call for each element
        case np.ndarray() | np.generic():
            return jsonable(value.tolist())
        case Mapping():
            return {name: jsonable(item) for name, item in value.items()}
        case tuple() | list():
            return [jsonable(item) for item in value]
        case complex():
            return jsonable([value.real, value.imag])
        case bytes():
            return value.decode(errors="backslashreplace")
        case np.dtype():
            return dtype_name(value)
        case Graph():
            return {"subgraph": value.name}
    return value


def describe_quantization(quantization: Quantization | None) -> Any:
    if quantization is None:
        return None
    if quantization.per_tensor:
        return jsonable({"scale": quantization.scale, "zero_point": quantization.zero_point})
    if quantization.block_size:  # its scales are as bulky as weights
        return {"axis": quantization.axis, "block_size": quantization.block_size}
    per_axis = {"scales": quantization.scales, "zero_points": quantization.zero_points}
    return jsonable({"axis": quantization.axis, **per_axis})
