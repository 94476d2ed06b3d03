"""Choose elementwise between two operands, either of which may be a number."""

from typing import Any, overload

from interp.passes.importing.value import Operand, Size, Value, alike, binary, op


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    first, second = alike(if_true, if_false)
    return op("SELECT_V2", condition, first, second, dtype=first.dtype)


@overload
def maximum(a: Value, b: Operand) -> Value: ...
@overload
def maximum(a: Size, b: Size) -> Size: ...
def maximum(a: Any, b: Any) -> Any:
    return max(a, b) if _are_numbers(a, b) else binary("MAXIMUM", a, b)


@overload
def minimum(a: Value, b: Operand) -> Value: ...
@overload
def minimum(a: Size, b: Size) -> Size: ...
def minimum(a: Any, b: Any) -> Any:
    return min(a, b) if _are_numbers(a, b) else binary("MINIMUM", a, b)


def clip(x: Value, low: Operand | None, high: Operand | None) -> Value:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def _are_numbers(a: Operand, b: Operand) -> bool:
    return not (isinstance(a, Value) or isinstance(b, Value))
