"""Convert an imported graph node by node, and report all that cannot be converted at once."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from interp.errors import Error, ModelError, UnsupportedError
from interp.ir import DType, Graph, Operation, Tensor
from interp.ir.foreign import ASSIGNMENT, UNTYPED
from interp.passes.importing.graphs import ancestry, collect
from interp.passes.importing.registry import BoundConversion, Widening, choose
from interp.passes.importing.trials import TRIALS
from interp.passes.importing.value import Value, multi_op, op

_HALVES = {"float16": np.float32, "bfloat16": np.float32}
_SMALL_INTEGERS = dict.fromkeys(("int8", "uint8", "int16", "uint16"), np.int32)
_WIDER: dict[Widening, dict[str, Any]] = {
    "nothing": {},
    "halves": _HALVES,
    "halves and small integers": {**_HALVES, **_SMALL_INTEGERS, "uint32": np.int64},
}
# What a conversion may raise on a damaged node. Nothing types the arguments of PyTorch's.
_MISFITS = (Error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class _FollowsFault(Exception):
    """An operand comes from a node that has been reported."""


@np.errstate(all="ignore")  # absurd sizes are refused by the operations that get them
def translate(graph: Graph) -> Graph:
    """A graph of our own operations, in the source's layout."""
    translator = _Translator(graph)
    inputs = [Value(tensor) for tensor in graph.inputs]
    try:
        results = translator.run(graph, *inputs)
    except _FollowsFault:
        results = []
    translator.report()
    values = ancestry([*inputs, *results])
    # The placeholders are the sizes of the first trial that gets furthest.
    trial = max(TRIALS, key=lambda trial: sum(trial in value.twins for value in values))
    for value in inputs:
        value.tensor.shape = value.twins.get(trial, value.tensor).shape
    return collect("main", inputs, results, translator.assignments)


def reads(node: Operation) -> Iterator[Tensor]:
    """Its operands, the tensors among its attributes, and all that its subgraphs mention."""
    return _tensors_in([*node.inputs, *node.options.values()])


def _tensors_in(arguments: Iterable[Any]) -> Iterator[Tensor]:
    for argument in arguments:
        if isinstance(argument, Tensor):
            yield argument
        elif isinstance(argument, tuple):
            yield from _tensors_in(argument)
        elif isinstance(argument, Graph):
            yield from argument.outputs
            yield from (tensor for inner in argument.operations for tensor in reads(inner))


class _Translator:
    def __init__(self, graph: Graph) -> None:
        self.assignments: list[Value] = []
        self._values: dict[Tensor, Value] = {}
        self._calls: dict[Operation, BoundConversion] = {}
        self._needed: set[Tensor] = set()
        self._faults: dict[Operation, ModelError] = {}
        self._survey(graph)

    def run(self, graph: Graph, *inputs: Value) -> list[Value]:
        self._values.update(zip(graph.inputs, inputs, strict=True))
        for node in graph.operations:
            try:
                self._convert(node)
            except _FollowsFault:
                continue
            except ModelError as error:
                self._faults[node] = error
            except _MISFITS as error:
                self._faults[node] = ModelError(f"its operands or attributes are invalid ({error})")
        return list(map(self._resolve, graph.outputs))

    def report(self) -> None:
        if not self._faults:
            return
        counts = Counter((node.kind, str(error)) for node, error in self._faults.items())
        faults = [f"{ascii(kind)[1:-1]} ({n}x): {why}" for (kind, why), n in sorted(counts.items())]
        is_valid = all(isinstance(error, UnsupportedError) for error in self._faults.values())
        raise (UnsupportedError if is_valid else ModelError)(f"cannot import {'; '.join(faults)}")

    def _survey(self, graph: Graph) -> None:
        """Choose a conversion for each node that the results need."""
        producers = graph.producers()
        self._needed.update(graph.outputs)
        for node in reversed(graph.operations):
            if node.kind == ASSIGNMENT:
                self._needed.update(node.operands)
            elif not self._needed.isdisjoint(node.outputs):
                self._choose(node, producers)
                for inner in node.subgraphs():
                    self._survey(inner)

    def _choose(self, node: Operation, producers: Mapping[Tensor, Operation]) -> None:
        """Only the conversion's arguments are needed, and so not the inner nodes of a pattern."""
        try:
            call = self._calls[node] = choose(node, producers)
        except UnsupportedError as error:
            self._faults[node] = error
            self._needed.update(reads(node))
        else:
            self._needed.update(_tensors_in([*call.positional, *call.named.values()]))

    def _convert(self, node: Operation) -> None:
        if node.kind == ASSIGNMENT:
            value = self._resolve(node.operands[0])
            self.assignments += multi_op("COPY_VARIABLE", [value], node.outputs)
        if node not in self._calls:
            return
        results = self._call(self._calls[node], narrows=node.outputs[0].dtype == UNTYPED)
        for position, tensor in enumerate(node.outputs):
            if tensor not in self._needed:
                continue
            if position >= len(results) or (result := results[position]) is None:
                raise UnsupportedError(f"its output {position} is not supported")
            value = self._values[tensor] = _as_declared(result, tensor)
            value.tensor.name = value.tensor.name or tensor.name

    def _call(self, call: BoundConversion, narrows: bool) -> Sequence[Value | None]:
        """Run it on widened operands. If it `narrows`, results return to the operands' types."""
        wider = _WIDER[call.conversion.widens]
        originals: dict[DType, DType] = {}  # the first operand of each wide type decides

        def widened(argument: Any) -> Any:
            if isinstance(argument, tuple):
                return tuple(map(widened, argument))
            if not isinstance(argument, Value):
                return argument
            value = argument.cast(wider.get(argument.dtype.name, argument.dtype))
            originals.setdefault(value.dtype, argument.dtype if narrows else value.dtype)
            return value

        positional = [widened(self._resolve(each)) for each in call.positional]
        named = {name: widened(self._resolve(each)) for name, each in call.named.items()}
        results = call.conversion.function(*positional, **named)
        values = [results] if isinstance(results, Value) else results
        return [y if y is None else y.cast(originals.get(y.dtype, y.dtype)) for y in values]

    def _resolve(self, argument: Any) -> Any:
        if isinstance(argument, tuple):
            return tuple(map(self._resolve, argument))
        if isinstance(argument, Graph):
            return functools.partial(self.run, argument)
        if not isinstance(argument, Tensor):
            return argument
        if argument.is_constant:
            return Value(argument)
        if argument.is_variable and argument not in self._values:
            self._values[argument] = op("COPY_VARIABLE", Value(argument))
        if argument not in self._values:
            raise _FollowsFault
        return self._values[argument]


def _as_declared(value: Value, declared: Tensor) -> Value:
    """PyTorch states every result's type, which checks the conversion."""
    if declared.dtype == UNTYPED:
        return value
    sizes = zip(value.signature, declared.shape_signature)
    if value.rank != declared.rank or any(a != b and min(a, b) >= 0 for a, b in sizes):
        raise UnsupportedError(f"it would give {value.signature}, not {declared.shape_signature}")
    return value.cast(declared.dtype)
