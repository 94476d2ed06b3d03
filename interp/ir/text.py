"""The IR as text, which `interp.ir.parser` reads back. It is printable ASCII whatever the model.

graph @main {
  input %x: float32[?1, 2]
  constant %k: float32[2] = (0.5, 2.0)
  %y: float32[?1, 2] = MUL(%x, %k) {fused_activation_function="RELU"}
  return %y
}
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from interp.ir.graph import Graph, Module, Operation
from interp.ir.tensor import STRING, Array, Tensor, dtype_name

WORD = r"[A-Za-z_][A-Za-z0-9_]*"
_MAX_SHOWN = 16


def format_operation(operation: Operation) -> str:
    return _Printer(complete=False).operation(operation)


def format_module(module: Module, complete: bool = False) -> str:
    """Unless `complete`, bulky data is shown as `...`, and the text cannot be read back."""
    return _Printer(complete).module(module)


def _word(text: str) -> str:
    return text if re.fullmatch(WORD, text) else json.dumps(text)


class _Names:
    """Names may repeat in a model, so the second `x` is shown as `x~2`."""

    def __init__(self, sigil: str) -> None:
        self._sigil = sigil
        self._given: dict[Tensor | Graph, str] = {}
        self._uses: Counter[str] = Counter()

    def __call__(self, item: Tensor | Graph) -> str:
        if item not in self._given:
            self._uses[item.name] += 1
            suffix = f"~{self._uses[item.name]}" if self._uses[item.name] > 1 else ""
            self._given[item] = self._sigil + _word(item.name) + suffix
        return self._given[item]


class _Printer:
    def __init__(self, complete: bool) -> None:
        self._complete = complete
        self._graph_name = _Names("@")
        self._tensor_name = _Names("%")

    def module(self, module: Module) -> str:
        lines = [f"description {self._value(module.description)}"] if module.description else []
        lines += [self.graph(graph) for graph in module.graphs]
        statements: list[tuple[Any, ...]] = [
            *(("signature", s.key, s.graph, s.inputs, s.outputs) for s in module.signatures),
            *(("metadata", *item) for item in module.metadata.items()),
            *(("attachment", *item) for item in module.attachments.items()),
        ]
        lines += [" ".join([word, *map(self._value, values)]) for word, *values in statements]
        return "\n".join(lines) + "\n"

    def graph(self, graph: Graph) -> str:
        self._tensor_name = _Names("%")
        header = f"graph {self._graph_name(graph)} {{"
        lines = [f"input {self._declaration(tensor)}" for tensor in graph.inputs]
        declared = set(graph.inputs)

        def declare(tensors: Iterable[Tensor]) -> None:
            for tensor in tensors:
                if tensor not in declared:
                    declared.add(tensor)
                    lines.append(self._stored_tensor(tensor))

        for operation in graph.operations:
            variables = [tensor for tensor in operation.outputs if tensor.is_variable]
            declare([*operation.operands, *operation.intermediates, *variables])
            declared.update(operation.outputs)
            lines.append(self.operation(operation))
        declare(graph.outputs)
        lines.append(f"return {', '.join(map(self._value, graph.outputs))}".rstrip())
        return "\n".join([header, *(f"  {line}" for line in lines), "}"])

    def operation(self, operation: Operation) -> str:
        outputs = ", ".join(
            self._value(tensor) if tensor.is_variable else self._declaration(tensor)
            for tensor in operation.outputs
        )
        extras = {
            "version": operation.version if operation.version != 1 else None,
            "intermediates": operation.intermediates or None,
            "custom_data": operation.custom_data or None,
        }
        return (
            f"{outputs or '_'} = {_word(operation.kind)}{self._value(operation.inputs)}"
            + (f" {self._value(operation.options)}" if operation.options else "")
            + self._present(" with ", extras)
            + ("" if operation.index is None else f" #{operation.index}")
        )

    def _stored_tensor(self, tensor: Tensor) -> str:
        if tensor.data is None:
            return f"tensor {self._declaration(tensor)}"
        keyword = "constant" if tensor.is_constant else "tensor"
        return f"{keyword} {self._declaration(tensor)} = {self._array(tensor.data)}"

    def _declaration(self, tensor: Tensor) -> str:
        sizes = (
            "?" * (axis in tensor.dynamic_axes) + str(n) for axis, n in enumerate(tensor.shape)
        )
        details: dict[str, Any] = {"bits": tensor.bits, "variable": tensor.is_variable or None}
        if found := tensor.quantization:
            details |= {"scale": found.scales, "zero_point": found.zero_points}
            details |= {"axis": found.axis or None, "block_size": found.block_size or None}
        type_text = f"{dtype_name(tensor.dtype)}[{', '.join(sizes)}]"
        return f"{self._tensor_name(tensor)}: {type_text}{self._present(' ', details)}"

    def _present(self, prefix: str, fields: Mapping[str, Any]) -> str:
        present = {name: value for name, value in fields.items() if value is not None}
        return prefix + self._value(present) if present else ""

    def _array(self, array: Array) -> str:
        if array.size > _MAX_SHOWN and not self._complete:
            return "..."
        if array.dtype == STRING or (array.size <= _MAX_SHOWN and array.dtype.kind in "biuf"):
            return self._value(tuple(array.flat))
        return f'x"{array.tobytes().hex()}"'

    def _value(self, value: Any) -> str:
        match value:
            case None:
                return "_"
            case bool() | np.bool():
                return str(value).lower()
            case str():
                return json.dumps(value)
            case bytes():
                return f'x"{value.hex()}"' if self._complete or len(value) <= _MAX_SHOWN else "..."
            case Tensor():
                return self._tensor_name(value)
            case Graph():
                return self._graph_name(value)
            case np.dtype():
                return dtype_name(value)
            case np.ndarray():
                return self._array(value)
            case tuple() | list():
                return f"({', '.join(map(self._value, value))})"
            case Mapping():
                entries = (f"{_word(name)}={self._value(item)}" for name, item in value.items())
                return f"{{{', '.join(entries)}}}"
        return str(value)
