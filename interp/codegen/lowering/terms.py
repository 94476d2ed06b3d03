"""Terms: stand-ins for arrays, which record what a `cker` function does with them."""

import operator
from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import Any

import numpy as np
import numpy.typing as npt

from cker.strided import View
from cker.types import Namespace, Operand
from interp.codegen.lowering.site import constant
from interp.codegen.lowering.strided import Strided
from interp.ir import Array, DType, Shape, Tensor
from interp.ops.plan import Formula

type Function = Callable[..., Any] | str
"""A string names a function of the namespace."""

type Key = slice | int | EllipsisType


def _binary(function: Function) -> Callable[[Term, Any], Term]:
    return lambda self, other: record(function, self, other)


def _both_ways(function: Function) -> tuple[Callable[[Term, Any], Term], ...]:
    return _binary(function), lambda self, other: record(function, other, self)


class Term:
    """An array in memory, or an elementwise function of other terms."""

    __array_ufunc__ = None  # makes numpy's arrays defer to the operators here

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        function: Formula | Array | None = None,
        operands: Sequence[Term] = (),
    ) -> None:
        """A `function` that is an array is a table, and the operand is an index into it."""
        self.shape = shape
        self.dtype = dtype
        self.function = function
        self.operands = operands
        self.stored: Strided | None = None
        """Where its value lies, once it does."""

    @classmethod
    def of(cls, tensor: Tensor, view: View | None = None) -> Term:
        view = view or View.dense(tensor.shape)
        term = cls(view.shape, tensor.dtype)
        term.stored = Strided(tensor, view)
        return term

    @classmethod
    def constant(cls, values: Array) -> Term:
        return cls.of(constant(values).tensor)

    __add__, __radd__ = _both_ways(operator.add)
    __sub__, __rsub__ = _both_ways(operator.sub)
    __mul__, __rmul__ = _both_ways(operator.mul)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
    __floordiv__ = _binary(operator.floordiv)
    __lt__, __le__ = map(_binary, (operator.lt, operator.le))
    __gt__, __ge__ = map(_binary, (operator.gt, operator.ge))
    __eq__, __ne__ = map(_binary, (operator.eq, operator.ne))  # type: ignore[assignment]

    def __neg__(self) -> Term:
        return record(operator.neg, self)

    def __abs__(self) -> Term:
        return record(operator.abs, self)

    def __invert__(self) -> Term:
        return record(operator.invert, self)

    def __bool__(self) -> bool:
        raise TypeError("a term is known only when the code runs")

    def astype(self, dtype: npt.DTypeLike) -> Term:
        return self if self.dtype == dtype else record(_converted, self, np.dtype(dtype).str)

    def view(self, dtype: npt.DTypeLike) -> Term:
        """As another type of the same size."""
        return self if self.dtype == dtype else record(_viewed, self, np.dtype(dtype).str)

    def __getitem__(self, key: Key | tuple[Key, ...]) -> Term:
        """Slices and whole numbers, with at most one ellipsis."""
        keys = list(key) if isinstance(key, tuple) else [key]
        gap = keys.index(...) if ... in keys else len(keys)
        before, after = keys[:gap], keys[gap + 1 :]
        term = self
        for axis, part in [*enumerate(before, -len(self.shape)), *enumerate(after, -len(after))]:
            assert not isinstance(part, EllipsisType)
            term = term._along(axis, range(self.shape[axis])[part])
        return term

    def _along(self, axis: int, indices: range | int) -> Term:
        """`axis` is negative. A single index drops it."""
        kept = indices if isinstance(indices, range) else range(indices, indices + 1)
        view = (self.stored.view if self.stored else View.dense(self.shape)).take(axis, kept)
        if isinstance(indices, int):
            view = view.transpose([i for i in range(-len(view.shape), 0) if i != axis])
        if self.stored:
            return Term.of(self.stored.tensor, view)
        whole = 0 if isinstance(indices, int) else range(1)  # of an axis that is broadcast
        operands = [
            x._along(axis, indices if x.shape[axis] == self.shape[axis] else whole)
            if len(x.shape) >= -axis
            else x
            for x in self.operands
        ]
        return Term(view.shape, self.dtype, self.function, operands)


def as_term(x: Term | Array) -> Term:
    return x if isinstance(x, Term) else Term.constant(np.asarray(x))


def record(function: Function, *arguments: Any) -> Term:
    """An elementwise call, on terms, constant arrays and numbers. Its type is as numpy finds it."""
    given = [Term.constant(x) if isinstance(x, np.ndarray) else x for x in arguments]
    operands = [x for x in given if isinstance(x, Term)]
    # The type tells apart numbers that are equal, such as 1 and 1.0.
    template: Any = tuple(None if isinstance(x, Term) else (x, type(x)) for x in given)
    formula = Formula.of(_call, callee=function, template=template)
    with np.errstate(all="ignore"):
        dtype = formula(*(np.ones(1, x.dtype) for x in operands)).dtype
    return Term(np.broadcast_shapes(*(x.shape for x in operands)), dtype, formula, operands)


def _call(
    *operands: Operand,
    callee: Function,
    template: tuple[tuple[Any, type] | None, ...],
    xp: Namespace,
) -> Operand:
    """The operands fill the template's gaps."""
    remaining = iter(operands)
    arguments = [fixed[0] if fixed else next(remaining) for fixed in template]
    return (getattr(xp, callee) if isinstance(callee, str) else callee)(*arguments)


def _converted(x: Operand, dtype: str) -> Operand:
    return x.astype(dtype)


def _viewed(x: Operand, dtype: str) -> Operand:
    return x.view(dtype)
