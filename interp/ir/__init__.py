"""The intermediate representation: tensors, operations, graphs and modules."""

from interp.ir.graph import Graph, Module, Operation, Signature
from interp.ir.tensor import Array, DType, Quantization, Shape, Tensor, TensorType

__all__ = [
    "Array",
    "DType",
    "Graph",
    "Module",
    "Operation",
    "Quantization",
    "Shape",
    "Signature",
    "Tensor",
    "TensorType",
]
