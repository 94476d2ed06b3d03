"""Hashable keys that tell which operations are alike. Names and constants' values play no part."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from interp.ir.graph import Graph, Operation
from interp.ir.tensor import Tensor, dtype_name


def attribute_key(operation: Operation) -> tuple[Hashable, ...]:
    """Equal for operations that differ only in their shapes, scales and data.

    A subgraph counts by identity. Without one, the key's `repr` is the same in every process.
    """
    return (
        operation.kind,
        _frozen(operation.options),
        operation.custom_data,
        tuple(tensor and _role(tensor) for tensor in operation.inputs),
        tuple(map(_role, operation.outputs)),
    )


def workload_key(operation: Operation) -> tuple[Hashable, ...]:
    """Equal for operations that do the same work: the attribute key and every shape."""
    tensors = (*operation.inputs, *operation.outputs)
    return (*attribute_key(operation), tuple(tensor and tensor.shape for tensor in tensors))


def _role(tensor: Tensor) -> Hashable:
    storage = "variable" if tensor.is_variable else "constant" if tensor.is_constant else "computed"
    found = tensor.quantization
    granularity = found and ("tensor" if found.per_tensor else (found.axis, found.block_size))
    return dtype_name(tensor.dtype), tensor.bits, storage, granularity


def _frozen(value: Any) -> Hashable:
    match value:
        case Graph():
            return value
        case Mapping():
            return tuple((name, _frozen(value[name])) for name in sorted(value))
        case tuple() | list():
            return tuple(map(_frozen, value))
        case np.ndarray() | np.generic():
            return _frozen(value.tolist())
    return repr(value)  # unlike the values themselves, NaN equals NaN, and -0.0 is not 0.0
