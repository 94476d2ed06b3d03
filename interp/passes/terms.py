"""The terms that a pattern is made of. Each yields every way in which it matches a tensor."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from interp.ir import Operation, Tensor
from interp.ir.foreign import is_foreign
from interp.ops.registry import operator_of

COMMUTATIVE = frozenset(
    {"ADD", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"}
    | {"EQUAL", "NOT_EQUAL", "LOGICAL_AND", "LOGICAL_OR"}
    | {"onnx::Add", "onnx::Mul"}
)
# A few float32 steps: converters round constants such as sqrt(2 / pi) in different ways.
NUMBER_TOLERANCE = 1e-6

type Producers = Mapping[Tensor, Operation]


class Found(NamedTuple):
    """A match so far. It is never changed, so backtracking has nothing to undo."""

    values: Mapping[str, Any]
    operations: tuple[Operation, ...]

    def bind(self, name: str, value: Any) -> Iterator[Found]:
        """A name that appears twice stands for the same thing both times."""
        if name not in self.values:
            yield Found({**self.values, name: value}, self.operations)
        elif self.values[name] == value:
            yield self


class Term(Protocol):
    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]: ...


class Wildcard:
    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        yield found


class Input(NamedTuple):
    name: str
    constant: bool
    optional: bool

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        if self.optional if tensor is None else tensor.is_constant or not self.constant:
            yield from found.bind(self.name, tensor)


class Number(NamedTuple):
    value: float

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        value = scalar_of(tensor)
        if value is not None and math.isclose(value, self.value, rel_tol=NUMBER_TOLERANCE):
            yield found


class Capture(NamedTuple):
    name: str

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        value = scalar_of(tensor)
        if value is not None:
            yield from found.bind(self.name, value)


class Choice(NamedTuple):
    alternatives: tuple[Term, ...]

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        for alternative in self.alternatives:
            yield from alternative.match(tensor, found, made_by)


class Call(NamedTuple):
    kinds: tuple[str, ...]
    operands: tuple[Term, ...]
    options: Mapping[str, Any]
    """Each is a value, a `Capture` or a `Wildcard`."""
    open_ended: bool
    """Further operands and options may be anything. Otherwise they are absent or the defaults."""
    output_count: int = 1

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        operation = tensor and made_by.get(tensor)
        if not operation or operation.kind not in self.kinds or not self._has_arity(operation):
            return
        with_options = self._match_options(operation, found)
        if with_options is None:
            return
        found = Found(with_options.values, (*found.operations, operation))
        inputs, absent = operation.inputs, [None] * len(self.operands)
        yield from _match_each(self.operands, [*inputs, *absent], found, made_by)
        if operation.kind in COMMUTATIVE and self.operands and inputs[0] is not inputs[-1]:
            yield from _match_each(self.operands, [*inputs[::-1], *absent], found, made_by)

    def _has_arity(self, operation: Operation) -> bool:
        surplus = operation.inputs[len(self.operands) :]
        return len(operation.outputs) == self.output_count and (self.open_ended or not any(surplus))

    def _match_options(self, operation: Operation, found: Found) -> Found | None:
        for name, default in self._defaults(operation).items():
            value = operation.options.get(name, default)
            if name not in self.options:
                if value != default and not self.open_ended and _has_effect(name, operation):
                    return None
            elif isinstance(wanted := self.options[name], Capture):
                if (bound := next(found.bind(wanted.name, value), None)) is None:
                    return None
                found = bound
            elif not isinstance(wanted, Wildcard) and not _same_option(value, wanted):
                return None
        return found

    def _defaults(self, operation: Operation) -> Mapping[str, Any]:
        """An imported node has none, so the pattern has to name each attribute that it has."""
        if is_foreign(operation.kind):
            return dict.fromkeys([*operation.options, *self.options])
        return operator_of(operation).defaults


class Definition(NamedTuple):
    """One of the values that a line of the pattern names."""

    names: tuple[str, ...]
    position: int
    term: Term

    def match(self, tensor: Tensor | None, found: Found, made_by: Producers) -> Iterator[Found]:
        name = self.names[self.position]
        if name in found.values:
            yield from found.bind(name, tensor)
            return
        for inner in self.term.match(tensor, found, made_by):
            outputs = made_by[tensor].outputs if tensor and len(self.names) > 1 else [tensor]
            if outputs[self.position] is tensor:
                yield Found({**inner.values, **dict(zip(self.names, outputs))}, inner.operations)


def scalar_of(tensor: Tensor | None) -> float | None:
    """The value of a constant that holds one plain number."""
    if tensor is None or tensor.data is None or not tensor.is_constant or tensor.size != 1:
        return None
    plain = tensor.dtype.kind == "f" or (tensor.dtype.kind in "iu" and not tensor.quantization)
    return tensor.data.item() if plain else None


def _match_each(
    terms: Sequence[Term], tensors: Sequence[Tensor | None], found: Found, made_by: Producers
) -> Iterator[Found]:
    if not terms:
        yield found
        return
    for partial in terms[0].match(tensors[0], found, made_by):
        yield from _match_each(terms[1:], tensors[1:], partial, made_by)


def _same_option(value: Any, wanted: Any) -> bool:
    if isinstance(value, float) and isinstance(wanted, int | float):
        return math.isclose(value, wanted, rel_tol=NUMBER_TOLERANCE)
    return bool(value == wanted)


def _has_effect(option: str, operation: Operation) -> bool:
    """Converters set `pot_scale_int16` either way on ADD and SUB of every type."""
    return option != "pot_scale_int16" or operation.outputs[0].dtype == np.int16
