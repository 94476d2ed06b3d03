"""Values in registers that behave as numpy arrays do, so that `cker`'s formulas can emit code."""

from collections.abc import Callable, Iterable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from cker.casts import bfloat16_bits
from interp.codegen.emit.assembly import Operand
from interp.codegen.emit.types import (
    BOOL,
    COMPLEX64,
    FLOAT16,
    FLOAT32,
    INT8,
    INT32,
    UINT8,
    UINT16,
    NotNative,
    is_opaque,
    llvm_constant,
    llvm_type,
    llvm_vector,
    overload_suffix,
)
from interp.ir import DType

if TYPE_CHECKING:
    from interp.codegen.emit.function import Function

type Number = Value | int | float | np.generic
type Index = Value | int
type Operator = Callable[[Value, Number], Value]

_CONDITIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def _arithmetic(instructions: dict[str, str], identity: int | None = None) -> tuple[Operator, ...]:
    """An operator and its reflection, from the instruction for each kind of dtype."""

    def apply(left: Number, right: Number) -> Value:
        a, b = promote(left, right)
        name = next((name for kinds, name in instructions.items() if a.dtype.kind in kinds), None)
        if name is None or a.dtype == FLOAT16:
            raise NotNative(instructions, a.dtype)
        return a.like(a.function.builder.binary(name, a.llvm, b.llvm))

    def forward(self: Value, other: Number) -> Value:
        is_idle = type(other) is int and other == identity and self.dtype.kind in "iu"
        return self if is_idle else apply(self, other)

    return forward, lambda self, other: apply(other, self)


def _comparison(symbol: str) -> Operator:
    def compare(self: Value, other: Number) -> Value:
        a, b = promote(self, other)
        if is_opaque(a.dtype):
            raise NotNative(symbol, a.dtype)
        if a.dtype == FLOAT32 and a.lanes > 1 and "mve" in a.function.target.features:
            return _helium_comparison(symbol, a, b)
        if a.dtype.kind == "f":
            opcode = "fcmp u" if symbol == "!=" else "fcmp o"
        else:
            opcode = (
                "icmp " if symbol in ("==", "!=") else "icmp s" if a.dtype.kind == "i" else "icmp u"
            )
        opcode, type = opcode + _CONDITIONS[symbol], llvm_type(BOOL, a.lanes)
        return a.like(a.function.builder.binary(opcode, a.llvm, b.llvm, type), BOOL)

    return compare


def _helium_comparison(symbol: str, a: Value, b: Value) -> Value:
    """From a plain `fcmp`, LLVM may make Helium's "less than", which holds for NaN as well."""
    if "<" in symbol:
        symbol, a, b = symbol.replace("<", ">"), b, a
    name = f"llvm.arm.mve.cmp.{_CONDITIONS[symbol]}.v4i1.v4f32"
    pairs = zip(split(a, 4), split(b, 4))
    parts = [a.function.call(name, [x.splat(4), y.splat(4)], BOOL, 4) for x, y in pairs]
    return concatenate(parts)[: a.lanes]


class Value:
    """A scalar, or a vector of any number of lanes. LLVM splits a long one over registers."""

    __slots__ = ("dtype", "function", "lanes", "llvm")
    __array_ufunc__ = None  # makes numpy's scalars defer to the operators here

    def __init__(self, function: Function, llvm: Operand, dtype: DType, lanes: int = 1) -> None:
        self.function = function
        self.llvm = llvm
        self.dtype = dtype
        self.lanes = lanes

    __add__, __radd__ = _arithmetic({"iu": "add", "f": "fadd"}, identity=0)
    __sub__, __rsub__ = _arithmetic({"iu": "sub", "f": "fsub"}, identity=0)
    __mul__, __rmul__ = _arithmetic({"iu": "mul", "f": "fmul"}, identity=1)
    __truediv__, __rtruediv__ = _arithmetic({"f": "fdiv"})
    __lshift__, __rlshift__ = _arithmetic({"iu": "shl"}, identity=0)
    __rshift__, __rrshift__ = _arithmetic({"i": "ashr", "u": "lshr"}, identity=0)
    __and__, __rand__ = _arithmetic({"biu": "and"})
    __or__, __ror__ = _arithmetic({"biu": "or"})
    __xor__, __rxor__ = _arithmetic({"biu": "xor"}, identity=0)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = map(_comparison, ("==", "!="))  # type: ignore[assignment]

    # Both truncate, and neither checks the divisor. They are for indices, not for data.
    quotient = _arithmetic({"i": "sdiv", "u": "udiv"}, identity=1)[0]
    remainder = _arithmetic({"i": "srem", "u": "urem"})[0]

    def __floordiv__(self, divisor: Number) -> Value:
        """Of integers, and only by a positive constant, which cannot trap."""
        if self.dtype.kind != "i" or type(divisor) is not int or divisor <= 0:
            raise NotNative(self.dtype, divisor)
        sign = self >> (8 * self.dtype.itemsize - 1)
        return (self ^ sign).quotient(divisor) ^ sign

    def __neg__(self) -> Value:
        return self.apply("fneg", self) if self.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ self.constant(-1)

    def __abs__(self) -> Value:
        if self.is_float:
            return self.intrinsic("fabs")
        return self if self.dtype.kind in "bu" else where(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("a value is known only when the code runs")

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def like(self, llvm: Operand, dtype: DType | None = None, lanes: int | None = None) -> Value:
        return Value(self.function, llvm, dtype or self.dtype, lanes or self.lanes)

    def constant(self, number: Any) -> Value:
        """`number` in a value of this type."""
        return self.like(llvm_constant(number, self.dtype, self.lanes))

    def apply(self, opcode: str, *operands: Value) -> Value:
        """An instruction whose result is of this type."""
        arguments = (operand.llvm for operand in operands)
        return self.like(self.function.builder.apply(opcode, self.llvm.type, *arguments))

    def intrinsic(self, name: str, *others: Value) -> Value:
        """Call one of LLVM's generic intrinsics, whose operands and result share a type."""
        name = f"llvm.{name}.{overload_suffix(self.dtype, self.lanes)}"
        return self.function.call(name, [self, *others], self.dtype, self.lanes)

    def any(self) -> Value:
        """Whether any lane of these truth values holds."""
        if self.lanes == 1:
            return self
        name = f"llvm.vector.reduce.or.{overload_suffix(BOOL, self.lanes)}"
        return self.function.call(name, [self], BOOL)

    def astype(self, dtype: npt.DTypeLike) -> Value:
        """Convert. A float must fit the integer type that it is given."""
        old, new = self.dtype, np.dtype(dtype)
        if new == old:
            return self
        if any(is_opaque(each) or each == FLOAT16 for each in (old, new)):
            if FLOAT32 not in (old, new):
                return self.astype(FLOAT32).astype(new)
            if FLOAT16 not in (old, new):
                return self._opaque_as_float() if new == FLOAT32 else self._float_as_opaque(new)
            if not self.function.target.features & {"f16c", "neon"}:
                raise NotNative(old, new)
        if new == BOOL:
            return self != 0
        grows = old == BOOL or new.itemsize > old.itemsize
        if old.kind == "f" and new.kind == "f":
            instruction = "fpext" if grows else "fptrunc"
        elif old.kind == "f":
            instruction = "fptosi" if new.kind == "i" else "fptoui"
        elif new.kind == "f":
            instruction = "sitofp" if old.kind == "i" else "uitofp"
        else:
            instruction = ("sext" if old.kind == "i" else "zext") if grows else "trunc"
        source = self._fenced().llvm
        converted = self.function.builder.cast(instruction, source, llvm_type(new, self.lanes))
        return self.like(converted, new)._fenced()

    def _opaque_as_float(self) -> Value:
        if self.dtype == COMPLEX64:
            return self.view(FLOAT32)[::2]
        return (self.view(UINT16).astype(INT32) << 16).view(FLOAT32)

    def _float_as_opaque(self, dtype: DType) -> Value:
        if dtype == COMPLEX64:
            return complex_of(self, self.constant(0))
        bits: Value = bfloat16_bits(self, SimpleNamespace(where=where))
        return bits.view(dtype)

    def _fenced(self) -> Value:
        """For Helium, LLVM may abort as it joins a conversion with a scaling by a power of two."""
        if self.dtype == FLOAT32 and self.lanes > 1 and "mve" in self.function.target.features:
            return self.intrinsic("arithmetic.fence")
        return self

    def view(self, dtype: npt.DTypeLike) -> Value:
        """The same bits as another type, in as many lanes as that takes."""
        new = np.dtype(dtype)
        lanes = self.lanes * self.dtype.itemsize // new.itemsize
        return self.like(
            self.function.builder.cast("bitcast", self.llvm, llvm_type(new, lanes)), new, lanes
        )

    def splat(self, lanes: int) -> Value:
        """Repeat the lanes until there are `lanes` of them."""
        if lanes == self.lanes:
            return self
        return self.shuffle(lane % self.lanes for lane in range(lanes))

    def __getitem__(self, lanes: slice) -> Value:
        picks = range(self.lanes)[lanes]
        is_word = len(picks) == 4 and picks.step == 1 and picks.start % 4 == self.lanes % 4 == 0
        if is_word and self.dtype in (INT8, UINT8) and "neon" in self.function.target.features:
            # NEON has no vector of four bytes, so LLVM would move them one at a time.
            return self.view(INT32).shuffle([picks.start // 4]).view(self.dtype)
        return self.shuffle(picks)

    def shuffle(self, picks: Iterable[int], other: Value | None = None) -> Value:
        """Pick lanes from this value, and from an equally long `other` that follows it."""
        order = tuple(picks)
        if order == tuple(range(self.lanes)):
            return self
        builder, type = self.function.builder, llvm_type(self.dtype, len(order))
        first = self._as_vector()
        second = first if other is None else other._as_vector()
        if len(order) == 1:
            source, lane = divmod(order[0], self.lanes)
            picked = builder.apply(
                "extractelement", type, (first, second)[source], llvm_constant(lane, INT32)
            )
        else:
            picked = builder.apply("shufflevector", type, first, second, llvm_vector(order, INT32))
        return self.like(picked, lanes=len(order))

    def in_first_lane(self, lanes: int) -> Operand:
        """A vector whose first lane is this scalar, and whose others are undefined."""
        type = f"<{lanes} x {self.llvm.type}>"
        operands = Operand(type, "undef"), self.llvm, llvm_constant(0, INT32)
        return self.function.builder.apply("insertelement", type, *operands)

    def _as_vector(self) -> Operand:
        return self.llvm if self.lanes > 1 else self.in_first_lane(1)


def promote(*numbers: Number) -> list[Value]:
    """Give values and numbers one dtype, by numpy's rules, and one number of lanes."""
    values = [number for number in numbers if isinstance(number, Value)]
    if len(values) == len(numbers) and len({(v.dtype, v.lanes) for v in values}) == 1:
        return values
    dtype = np.result_type(*(n.dtype if isinstance(n, Value) else n for n in numbers))
    lanes = max(value.lanes for value in values)
    return [
        number.astype(dtype).splat(lanes)
        if isinstance(number, Value)
        else values[0].function.constant(number, dtype, lanes)
        for number in numbers
    ]


def where(condition: Value, if_true: Number, if_false: Number) -> Value:
    if not isinstance(if_true, Value) and not isinstance(if_false, Value):
        if_true = condition.function.constant(if_true, np.result_type(if_true, if_false))
    a, b = promote(if_true, if_false)
    lanes = max(a.lanes, condition.lanes)
    condition, a, b = (value.splat(lanes) for value in (condition.astype(BOOL), a, b))
    return a.apply("select", condition, a, b)


def complex_of(real: Value, imaginary: Value) -> Value:
    pairs = (lane + side for lane in range(real.lanes) for side in (0, real.lanes))
    return real.shuffle(pairs, imaginary).view(COMPLEX64)


def concatenate(parts: Sequence[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    half = (len(parts) + 1) // 2
    low, high = concatenate(parts[:half]), concatenate(parts[half:])
    width = max(low.lanes, high.lanes)
    picks = [*range(low.lanes), *range(width, width + high.lanes)]
    return low.splat(width).shuffle(picks, high.splat(width))


def split(value: Value, lanes: int) -> list[Value]:
    """Cut into parts of `lanes` lanes. The last may be shorter."""
    return [value[start : start + lanes] for start in range(0, value.lanes, lanes)]


def multiply_add(a: Number, b: Number, c: Number) -> Value:
    """`a * b + c` for floats, in one instruction with one rounding where the CPU has that."""
    first, *others = promote(a, b, c)
    return first.intrinsic("fmuladd", *others)
