"""Graphs as the ONNX and PyTorch readers give them, before their nodes become our operations.

A node's kind is its dialect and its name, such as `onnx::Conv` or `aten::relu`.
"""

from collections.abc import Sequence

import numpy as np

from interp.ir.graph import Graph, Module, Signature
from interp.ir.tensor import DType, Tensor

UNTYPED = np.dtype(np.void)
"""The dtype of a result whose type the file does not state."""
ASSIGNMENT = "foreign::assign"
"""The kind of node that stores its input in its output, a variable, for the next run."""

_INNER_PLACEHOLDER = 64


def is_foreign(kind: str) -> bool:
    return "::" in kind


class Symbols:
    """Gives each named size one placeholder: 1 if it first leads a shape, as a batch does."""

    def __init__(self) -> None:
        self._placeholders: dict[str, int] = {}

    def tensor(self, name: str, dtype: DType, sizes: Sequence[int | str]) -> Tensor:
        """A size that is a string is dynamic. The empty string names none in particular."""
        shape = tuple(n if isinstance(n, int) else self._size(n, i) for i, n in enumerate(sizes))
        dynamic = frozenset(axis for axis, n in enumerate(sizes) if isinstance(n, str))
        return Tensor(name, dtype, shape, dynamic_axes=dynamic)

    def _size(self, symbol: str, axis: int) -> int:
        placeholder = _INNER_PLACEHOLDER if axis else 1
        return self._placeholders.setdefault(symbol, placeholder) if symbol else placeholder


def foreign_module(graph: Graph, output_names: Sequence[str]) -> Module:
    """Its signature keeps the names, whichever tensors come to hold the values."""
    inputs = {tensor.name: position for position, tensor in enumerate(graph.inputs)}
    outputs = {name: position for position, name in enumerate(output_names)}
    return Module([graph], [Signature("serving_default", graph, inputs, outputs)])
