"""Modules of one operation whose outputs are declared, as a file declares them."""

import numpy as np

from interp.ir import Graph, Module, Operation, Tensor


def declared(shape, dtype=np.float32, quantization=None, **fields):
    return Tensor("", np.dtype(dtype), tuple(shape), quantization, **fields)


def single(kind, inputs, outputs, intermediates=(), **options):
    """An array among the inputs is a constant, and a tensor without a value is fed."""
    operands = [x if x is None or isinstance(x, Tensor) else Tensor.constant("", x) for x in inputs]
    operation = Operation(kind, operands, list(outputs), options, intermediates=list(intermediates))
    fed = [x for x in operation.operands if x.data is None and not x.is_variable]
    return Module([Graph("main", fed, list(outputs), [operation])])
