"""PyTorch's rules for the type in which an operator computes."""

import numpy as np

from interp.ir import DType, Operation
from interp.passes.importing.value import Value, as_value

type Number = Value | float


def working_type(node: Operation) -> DType:
    """The result's type, or the one that a narrow result is computed in."""
    dtype = node.outputs[0].dtype
    return dtype if dtype.itemsize >= 4 else np.dtype("int32" if dtype.kind in "biu" else "float32")


def promoted(*operands: Number) -> list[Value]:
    """In one type: a float if any is, and a number never widens a tensor of its own kind."""
    values = [as_value(x) for x in operands]
    is_float = any(value.dtype.kind == "f" for value in values)
    peers = [x.dtype for x in values if (x.dtype.kind == "f") == is_float]
    dtype = np.result_type(*peers, np.float32 if is_float else np.int32)
    return [as_value(x, dtype) for x in operands]
