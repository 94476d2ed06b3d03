"""New operations, checked as they are made and held back until the rewrite is accepted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.errors import Error, ModelError
from interp.ir import Operation, Tensor
from interp.ops.builder import Input
from interp.ops.planning import Bindings, plan_operation
from interp.ops.registry import operator_of
from interp.passes.editor import Editor
from interp.passes.pattern import OPTION_ALIASES

# Dynamic axes are found by planning again with each this many times longer. A multiple of the
# placeholder suits every RESHAPE that the placeholder does.
_PROBE_FACTOR = 257


class Draft:
    """A replacement for `operations`, which has to give new values to their `outputs`."""

    def __init__(self, operations: list[Operation], outputs: list[Tensor], editor: Editor) -> None:
        self.operations = operations
        self.outputs = outputs
        self.new_operations: list[Operation] = []
        self.editor = editor
        self._stem = outputs[0].name
        self._placeholder: Bindings = {}
        self._grown: Bindings = {}

    def constant(self, value: npt.ArrayLike, like: Tensor | None = None) -> Tensor:
        """A constant of the type of `like`, or else float32 or int32."""
        data = np.asarray(value)
        dtype = like.dtype if like else np.float32 if data.dtype.kind == "f" else np.int32
        data = data.astype(dtype, copy=False)
        return Tensor.constant(f"{self._stem}/constant", data, like.quantization if like else None)

    def op(self, kind: str, *inputs: Input, like: Tensor | None = None, **options: Any) -> Tensor:
        """Add an operation with one output, of the dtype and quantisation of `like`.

        That is by default the first computed input. An input that is no tensor becomes a constant.
        """
        return self.multi_op(kind, [like], *inputs, **options)[0]

    def multi_op(
        self, kind: str, likes: Sequence[Tensor | None], *inputs: Input, **options: Any
    ) -> list[Tensor]:
        """Add an operation with an output for each of `likes`."""
        return self._add(Operation(kind, [], []), likes, inputs, options)

    def copy(
        self, operation: Operation, *inputs: Input, like: Tensor | None = None, **options: Any
    ) -> list[Tensor]:
        """Add an operation like the given one, with other inputs and some other options."""
        return self._add(operation, [like] if like else operation.outputs, inputs, options)

    def _add(
        self,
        template: Operation,
        likes: Sequence[Tensor | None],
        inputs: Sequence[Input],
        options: dict[str, Any],
    ) -> list[Tensor]:
        operands = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        named = {OPTION_ALIASES.get(name, name): value for name, value in options.items()}
        operation = replace(template, inputs=operands, options=template.options | named)
        operation.index, operation.origins = None, ()
        computed = [tensor for tensor in operation.operands if not tensor.is_constant]
        name = f"{self._stem}/{operation.kind.lower()}"
        sources = (like or (computed or operation.operands)[0] for like in likes)
        operation.outputs = [
            Tensor(name, t.dtype, (), t.quantization, bits=t.bits) for t in sources
        ]
        if not template.outputs:
            operation.options = {**operator_of(operation).defaults, **operation.options}
        self._infer(operation, fold=not computed)
        if not all(tensor.is_constant for tensor in operation.outputs):
            self.new_operations.append(operation)
        return list(operation.outputs)

    def _infer(self, operation: Operation, fold: bool) -> None:
        step = plan_operation(operation, self._placeholder)
        if step is None:
            raise ModelError(f"{operation.label}: its shapes would depend on the data")
        for tensor, twin in zip(operation.outputs, step.operation.outputs):
            tensor.shape, tensor.data = twin.shape, twin.data if fold else None
        for tensor in operation.operands:
            if tensor.dynamic_axes and tensor not in self._grown:
                sizes = zip(tensor.shape, tensor.shape_signature)
                shape = tuple(max(n, 1) * _PROBE_FACTOR if mark < 0 else n for n, mark in sizes)
                self._grown[tensor] = replace(tensor, shape=shape)
        if any(tensor in self._grown for tensor in operation.operands):
            self._find_dynamic_axes(operation)

    def _find_dynamic_axes(self, operation: Operation) -> None:
        try:
            step = plan_operation(operation, self._grown)
        except Error:
            step = None
        for position, tensor in enumerate(operation.outputs):
            grown = step.operation.outputs[position].shape if step else (-1,) * tensor.rank
            sizes = enumerate(zip(tensor.shape, grown))
            tensor.dynamic_axes = frozenset(axis for axis, (n, larger) in sizes if n != larger)
