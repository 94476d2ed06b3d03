"""Make graphs in Python, with each operation checked and its outputs' types inferred."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.ir import Graph, Module, Operation, Quantization, Tensor
from interp.ops.checking import ShapeInference
from interp.ops.registry import operator_of

type Input = Tensor | npt.ArrayLike | None


class Builder:
    """Builds one graph.

    >>> builder = Builder()
    >>> x = builder.input("x", (None, 4))
    >>> y = builder.op("FULLY_CONNECTED", x, np.ones((2, 4), np.float32), None)
    >>> module = builder.module(builder.op("SOFTMAX", y, beta=1.0))
    """

    def __init__(self, name: str = "main") -> None:
        self._graph = Graph(name)
        self._inference = ShapeInference()
        self._tensor_count = 0

    def input(
        self,
        name: str,
        shape: Sequence[int | None],
        dtype: npt.DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> Tensor:
        """Add an input. A size of None marks a dynamic axis."""
        tensor = Tensor(
            name,
            np.dtype(dtype),
            tuple(1 if n is None else n for n in shape),
            quantization,
            dynamic_axes=frozenset(axis for axis, n in enumerate(shape) if n is None),
        )
        self._graph.inputs.append(tensor)
        self._inference.add_input(tensor)
        return tensor

    def constant(self, value: npt.ArrayLike, quantization: Quantization | None = None) -> Tensor:
        """An array keeps its dtype. Python's numbers become int32 or float32."""
        data = np.asarray(value)
        if not isinstance(value, np.ndarray | np.generic) and data.dtype.kind in "if":
            data = data.astype(np.int32 if data.dtype.kind == "i" else np.float32)
        return Tensor.constant(self._name("constant"), data, quantization)

    def variable(
        self,
        shape: Sequence[int],
        dtype: npt.DTypeLike = np.float32,
        quantization: Quantization | None = None,
    ) -> Tensor:
        name = self._name("variable")
        return Tensor(name, np.dtype(dtype), tuple(shape), quantization, is_variable=True)

    def op(
        self,
        kind: str,
        *inputs: Input,
        dtype: npt.DTypeLike | None = None,
        quantization: Quantization | None = None,
        **options: Any,
    ) -> Tensor:
        """Add an operation with one output. See `multi_op`."""
        return self.multi_op(kind, 1, *inputs, dtype=dtype, quantization=quantization, **options)[0]

    def multi_op(
        self,
        kind: str,
        output_count: int,
        *inputs: Input,
        dtype: npt.DTypeLike | None = None,
        quantization: Quantization | None = None,
        **options: Any,
    ) -> list[Tensor]:
        """Add an operation. An input that is not a tensor becomes a constant.

        The outputs take the dtype and quantisation of the first computed input, unless others are
        given or the operator fixes them.
        """
        operands = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        operation = Operation(kind, operands, [], options)
        like = min(operation.operands, key=lambda tensor: tensor.is_constant, default=None)
        output_dtype = np.dtype(dtype or (like.dtype if like else np.float32))
        if quantization is None and like and like.dtype == output_dtype:
            quantization = like.quantization
        operation.outputs = [
            Tensor(self._name(kind.lower()), output_dtype, (), quantization)
            for _ in range(output_count)
        ]
        self._adopt_planned_dtypes(operation)
        return self.append(operation)

    def append(self, operation: Operation) -> list[Tensor]:
        """Add an operation whose outputs are already made. Only their shapes are inferred."""
        operation.options = {**operator_of(operation).defaults, **operation.options}
        operation.index = len(self._graph.operations)
        self._inference.add(operation)
        self._graph.operations.append(operation)
        return operation.outputs

    def graph(self, *outputs: Tensor) -> Graph:
        self._graph.outputs = list(outputs)
        return self._graph

    def module(self, *outputs: Tensor) -> Module:
        """A model of this graph and the subgraphs that it calls."""
        graphs = [self.graph(*outputs)]
        for graph in graphs:
            called = (inner for operation in graph.operations for inner in operation.subgraphs())
            graphs += [inner for inner in dict.fromkeys(called) if inner not in graphs]
        return Module(graphs)

    def _adopt_planned_dtypes(self, operation: Operation) -> None:
        for tensor, dtype in zip(operation.outputs, self._inference.planned_dtypes(operation)):
            if dtype != tensor.dtype:
                tensor.dtype, tensor.quantization = dtype, None

    def _name(self, stem: str) -> str:
        self._tensor_count += 1
        return f"{stem}_{self._tensor_count}"
