"""Read the text form of `interp.ir.text` back into a module."""

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from interp.errors import ModelError
from interp.ir.dtypes import dtype_named
from interp.ir.graph import Graph, Module, Operation, Signature
from interp.ir.tensor import STRING, Array, DType, Quantization, Tensor
from interp.ir.text import WORD
from interp.ir.verifier import verify

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NUMBER = r"-?(?:\d[\d.]*(?:e[-+]?\d+)?|inf\b|nan\b)"
_TOKEN = re.compile(rf"[%@](?:{WORD}|{_QUOTED})(?:~\d+)?|x?{_QUOTED}|{_NUMBER}|{WORD}|\.\.\.|\S")
_LITERALS = {"_": None, "true": True, "false": False}


def parse_module(text: str) -> Module:
    """The verified module. Anything wrong is a `ModelError`, with its line if it has one."""
    parser = _Parser()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            parser.statement(_Line(line))
        # Conversions of what the line holds raise these, and ModelError is a ValueError.
        except (ValueError, TypeError, OverflowError, FloatingPointError, RecursionError) as error:
            raise ModelError(f"line {number}: {error}") from None
    if parser.graph is not None:
        raise ModelError("the last graph has no closing brace")
    verify(parser.module)
    return parser.module


class _Line:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]

    @property
    def next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def take(self) -> str:
        if not self._tokens:
            raise ModelError("the line ends too soon")
        return self._tokens.pop()

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise ModelError(f"expected {token!r}, found {self.next!r}")

    def items[Item](self, read: Callable[[], Item], closer: str = "") -> list[Item]:
        """Items with commas between them, up to `closer` or the end of the line."""
        found = [] if self.next == closer else [read()]
        while self.accept(","):
            found.append(read())
        if closer:
            self.expect(closer)
        return found


class _Parser:
    def __init__(self) -> None:
        self.module = Module([])
        self.graph: Graph | None = None
        self._graphs: dict[str, Graph] = {}
        self._tensors: dict[str, Tensor] = {}
        self._line = _Line("")

    def statement(self, line: _Line) -> None:
        self._line = line
        if line.next and self.graph is None:
            self._module_statement()
        elif line.next and self.graph is not None:
            self._graph_statement(self.graph)
        if line.next:
            raise ModelError(f"unexpected {line.next!r}")

    def _module_statement(self) -> None:
        match self._line.take():
            case "graph":
                self.graph, self._tensors = self._typed(Graph), {}
                if self.graph in self.module.graphs:
                    raise ModelError(f"graph {self.graph.name!r} is defined twice")
                self.module.graphs.append(self.graph)
                self._line.expect("{")
            case "description":
                self.module.description = self._typed(str)
            case "signature":
                key, graph = self._typed(str), self._typed(Graph)
                self.module.signatures.append(Signature(key, graph, self._ints(), self._ints()))
            case "metadata" | "attachment" as word:
                files = self.module.metadata if word == "metadata" else self.module.attachments
                name = self._typed(str)
                files[name] = self._typed(bytes)
            case word:
                raise ModelError(f"expected a graph, found {word!r}")

    def _graph_statement(self, graph: Graph) -> None:
        line = self._line
        if line.accept("}"):
            self.graph = None
        elif line.accept("input"):
            graph.inputs.append(self._declaration())
        elif line.accept("constant") or line.accept("tensor"):
            tensor = self._declaration()
            if line.accept("="):
                tensor.data = _array(self._value(), tensor.dtype).reshape(tensor.shape)
        elif line.accept("return"):
            graph.outputs = line.items(lambda: self._typed(Tensor))
        else:
            graph.operations.append(self._operation())

    def _operation(self) -> Operation:
        line = self._line
        outputs = [tensor for tensor in line.items(self._output, "=") if tensor]
        kind = _unquoted(line.take())
        line.expect("(")
        inputs = line.items(lambda: None if line.accept("_") else self._typed(Tensor), ")")
        operation = Operation(kind, inputs, outputs, self._typed(dict) if line.next == "{" else {})
        extras = self._typed(dict) if line.accept("with") else {}
        operation.version = _checked(extras.pop("version", 1), int)
        operation.custom_data = _checked(extras.pop("custom_data", b""), bytes)
        operation.intermediates = [_checked(x, Tensor) for x in extras.pop("intermediates", ())]
        operation.index = self._typed(int) if line.accept("#") else None
        _refuse_leftovers(extras)
        return operation

    def _output(self) -> Tensor | None:
        if self._line.accept("_"):
            return None
        return self._typed(Tensor) if self._line.next in self._tensors else self._declaration()

    def _declaration(self) -> Tensor:
        line = self._line
        token = line.take()
        if not token.startswith("%") or token in self._tensors:
            raise ModelError(f"expected the name of a new tensor, found {token!r}")
        line.expect(":")
        dtype = dtype_named(line.take())
        line.expect("[")
        axes = line.items(lambda: (line.accept("?"), self._typed(int)), "]")
        tensor = Tensor(_name(token), dtype, tuple(size for _, size in axes))
        tensor.dynamic_axes = frozenset(axis for axis, (dynamic, _) in enumerate(axes) if dynamic)
        details = self._typed(dict) if line.next == "{" else {}
        tensor.is_variable = _checked(details.pop("variable", False), bool)
        tensor.bits = _checked(details.pop("bits", 0), int) or None
        tensor.quantization = _quantization(details, tensor) if "scale" in details else None
        _refuse_leftovers(details)
        self._tensors[token] = tensor
        return tensor

    def _ints(self) -> dict[str, int]:
        return {name: _checked(value, int) for name, value in self._typed(dict).items()}

    def _typed[Item](self, expected: type[Item]) -> Item:
        return _checked(self._value(), expected)

    def _entry(self) -> tuple[str, Any]:
        name = _unquoted(self._line.take())
        self._line.expect("=")
        return name, self._value()

    def _value(self) -> Any:
        token = self._line.take()
        if token == "(":
            return tuple(self._line.items(self._value, ")"))
        if token == "{":
            return dict(self._line.items(self._entry, "}"))
        if token.startswith("@"):
            return self._graphs.setdefault(token, Graph(_name(token)))
        if token.startswith("%"):
            if token not in self._tensors:
                raise ModelError(f"the tensor {token!r} is not declared")
            return self._tensors[token]
        return _literal(token)


def _literal(token: str) -> Any:
    if token in _LITERALS:
        return _LITERALS[token]
    if token == "...":
        raise ModelError("data was left out here; print the module with complete=True")
    if token.startswith('x"'):
        return bytes.fromhex(token[2:-1])
    if token.startswith('"'):
        return _unquoted(token)
    if re.fullmatch(_NUMBER, token):
        return int(token) if token.lstrip("-").isdigit() else float(token)
    return dtype_named(token)


def _quantization(details: dict[str, Any], tensor: Tensor) -> Quantization:
    axis, block_size = (_checked(details.pop(name, 0), int) for name in ("axis", "block_size"))
    scales = _array(details.pop("scale"), np.dtype(np.float32))
    if block_size:
        scales = scales.reshape([-1 if i == axis else n for i, n in enumerate(tensor.shape)])
    zero_points = _array(details.pop("zero_point", (0,) * scales.size), np.dtype(np.int64))
    return Quantization(scales, zero_points.reshape(scales.shape), axis, block_size)


def _array(value: Any, dtype: DType) -> Array:
    if dtype == STRING:
        return np.array([_checked(item, bytes) for item in value], STRING)
    if isinstance(value, bytes):
        return np.frombuffer(value, dtype)
    with np.errstate(over="raise"):
        return np.array(value, dtype, ndmin=1)


def _checked[Item](value: Any, expected: type[Item]) -> Item:
    if not isinstance(value, expected):
        raise ModelError(f"expected {expected.__name__}, found {value!r}")
    return value


def _refuse_leftovers(fields: dict[str, Any]) -> None:
    if fields:
        raise ModelError(f"unknown field {next(iter(fields))!r}")


def _name(token: str) -> str:
    return _unquoted(re.sub(r"~\d+$", "", token[1:]))


def _unquoted(token: str) -> str:
    if token.startswith('"'):
        return str(json.loads(token))
    if not re.fullmatch(WORD, token):
        raise ModelError(f"expected a name, found {token!r}")
    return token
