"""Values: tensors that remember what computes them, so that conversions read like numpy.

No graph is being added to. One is collected from the outputs, so unused results cost nothing.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.errors import ModelError, UnsupportedError
from interp.ir import Array, DType, Operation, Quantization, Shape, Tensor
from interp.limits import current_budget
from interp.ops.registry import operator_of
from interp.passes.importing.trials import Twins, infer, twins_of

_PREDICATES = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")

next_serial = itertools.count().__next__


def _binary(kind: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        return binary(kind, other, self) if reflected else binary(kind, self, other)

    return method


class Value:
    __array_ufunc__ = None  # so that an array on the left of an operator leaves the work to us

    def __init__(
        self,
        tensor: Tensor,
        twins: Twins | None = None,
        operation: Operation | None = None,
        operands: Sequence[Value] = (),
    ) -> None:
        self.tensor = tensor
        self.twins = twins_of(tensor) if twins is None else twins
        self.operation = operation
        self.operands = operands
        self.serial = next_serial()
        """A value's is greater than those of all that it depends on."""

    __add__, __radd__ = _binary("ADD"), _binary("ADD", reflected=True)
    __sub__, __rsub__ = _binary("SUB"), _binary("SUB", reflected=True)
    __mul__, __rmul__ = _binary("MUL"), _binary("MUL", reflected=True)
    __truediv__, __rtruediv__ = _binary("DIV"), _binary("DIV", reflected=True)
    __floordiv__, __rfloordiv__ = _binary("FLOOR_DIV"), _binary("FLOOR_DIV", reflected=True)
    __mod__, __rmod__ = _binary("FLOOR_MOD"), _binary("FLOOR_MOD", reflected=True)
    __pow__, __rpow__ = _binary("POW"), _binary("POW", reflected=True)
    __lt__, __le__ = _binary("LESS"), _binary("LESS_EQUAL")
    __gt__, __ge__ = _binary("GREATER"), _binary("GREATER_EQUAL")
    __and__, __or__ = _binary("LOGICAL_AND"), _binary("LOGICAL_OR")
    equals, differs = _binary("EQUAL"), _binary("NOT_EQUAL")

    def __neg__(self) -> Value:
        return op("NEG", self)

    def __abs__(self) -> Value:
        return op("ABS", self)

    def __invert__(self) -> Value:
        return op("LOGICAL_NOT", self)

    def __bool__(self) -> bool:
        raise UnsupportedError("it needs a size or an operand that is not known before a run")

    @property
    def kind(self) -> str | None:
        return self.operation.kind if self.operation else None

    @property
    def dtype(self) -> DType:
        return self.tensor.dtype

    @property
    def rank(self) -> int:
        return self.tensor.rank

    @property
    def signature(self) -> Shape:
        return self.tensor.shape_signature

    @property
    def is_constant(self) -> bool:
        return self.tensor.is_constant

    def data(self, role: str = "operand") -> Array:
        if self.tensor.data is None or not self.is_constant:
            raise UnsupportedError(f"the {role} must be a constant")
        return self.tensor.data

    def axis(self, axis: int) -> int:
        if not -self.rank <= axis < self.rank:
            raise ModelError(f"axis {axis} is out of range for rank {self.rank}")
        return axis % self.rank

    def extent(self, axis: int) -> int:
        """The size of an axis on which the conversion itself depends."""
        if self.signature[self.axis(axis)] < 0:
            raise UnsupportedError(f"axis {axis} of an operand must not be dynamic")
        return self.signature[axis]

    @functools.cached_property
    def sizes(self) -> list[Size]:
        if not self.tensor.dynamic_axes:
            return list(self.signature)
        shape = op("SHAPE", self, dtype=np.int32)
        return [shape.entry(axis) if n < 0 else n for axis, n in enumerate(self.signature)]

    def entry(self, position: int) -> Value:
        return op("STRIDED_SLICE", self, [position], [position + 1], [1], shrink_axis_mask=1)

    def cast(self, dtype: npt.DTypeLike) -> Value:
        if self.dtype == dtype:
            return self
        source = self.operands[0] if self.kind == "CAST" else self
        undoes_widening = source.dtype == dtype and source.dtype.kind == self.dtype.kind
        if undoes_widening and source.dtype.itemsize < self.dtype.itemsize:
            return source
        return op("CAST", self, dtype=dtype)

    def transpose(self, *order: int) -> Value:
        x, order = self, tuple(map(self.axis, order))
        if self.kind == "TRANSPOSE" and sorted(order) == list(range(self.rank)):
            x, earlier = self.operands
            order = tuple(earlier.data()[list(order)].tolist())
        return x if order == tuple(range(x.rank)) else op("TRANSPOSE", x, order)

    def move_axis(self, source: int, destination: int) -> Value:
        order = list(range(self.rank))
        order.insert(self.axis(destination), order.pop(self.axis(source)))
        return self.transpose(*order)

    def unsqueeze(self, axis: int) -> Value:
        return op("EXPAND_DIMS", self, axis)

    def squeeze(self, *axes: int) -> Value:
        return op("SQUEEZE", self, squeeze_dims=tuple(map(self.axis, axes))) if axes else self


type Size = int | Value
"""An extent or a position: a number where it is known, and otherwise an int32 scalar."""
type Operand = Value | npt.ArrayLike


def as_value(operand: Operand, dtype: npt.DTypeLike | None = None) -> Value:
    """Without a `dtype`, an array keeps its own, and Python's numbers take 32 bits."""
    if isinstance(operand, Value):
        return operand if dtype is None else operand.cast(dtype)
    data = np.asarray(operand)
    if dtype is None and not isinstance(operand, np.ndarray | np.generic):
        dtype = {"i": np.int32, "f": np.float32 if data.size else np.int32}.get(data.dtype.kind)
    with np.errstate(over="ignore"):
        return Value(Tensor.constant("", data.astype(dtype or data.dtype, copy=False)))


def alike(*operands: Operand) -> list[Value]:
    """Numbers take the type of the first operand that is a value."""
    dtype = next((each.dtype for each in operands if isinstance(each, Value)), None)
    return [each if isinstance(each, Value) else as_value(each, dtype) for each in operands]


def binary(kind: str, left: Operand, right: Operand) -> Value:
    a, b = alike(left, right)
    if kind == "FLOOR_DIV" and a.dtype == np.int64 and _holds_sizes(a) and _holds_sizes(b):
        return op(kind, a.cast(np.int32), b.cast(np.int32)).cast(a.dtype)  # LiteRT has no int64 one
    return op(kind, a, b, dtype=np.bool if kind in _PREDICATES else None)


def _holds_sizes(value: Value) -> bool:
    """Whether it follows from shapes and constants alone, and fits in int32 as sizes do."""
    trials = value.twins.values() or [value.tensor]
    return all(t.data is not None and (abs(t.data.astype(float)) < 2**31).all() for t in trials)


def op(
    kind: str,
    *inputs: Operand | None,
    dtype: npt.DTypeLike | None = None,
    quantization: Quantization | None = None,
    signature: Shape | None = None,
    **options: Any,
) -> Value:
    """An operation with one output, by default of its first input's type. See `multi_op`."""
    values = [None if each is None else as_value(each) for each in inputs]
    first, *_ = (value for value in values if value is not None)
    output = Tensor("", np.dtype(dtype or first.dtype), (), quantization)
    signatures = None if signature is None else [signature]
    return multi_op(kind, values, [output], signatures, **options)[0]


def multi_op(
    kind: str,
    inputs: Sequence[Value | None],
    outputs: Sequence[Tensor | npt.DTypeLike],
    signatures: Sequence[Shape] | None = None,
    **options: Any,
) -> list[Value]:
    """Check an operation, and evaluate it if its inputs are constant.

    `signatures` say what is known of the outputs, in case their shapes depend on the data.
    """
    current_budget().count_operation()
    made = [t if isinstance(t, Tensor) else Tensor("", np.dtype(t), ()) for t in outputs]
    operation = Operation(kind, [None if x is None else x.tensor for x in inputs], made)
    operation.options = {**operator_of(operation).defaults, **options}
    operands = [value for value in inputs if value is not None]
    twins = infer(operation, [value.twins for value in operands], signatures)
    return [
        Value(tensor) if tensor.is_constant else Value(tensor, each, operation, operands)
        for tensor, each in zip(made, twins)
    ]
