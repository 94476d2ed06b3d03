"""Division that rounds down, as numpy's does. No divisor makes it trap."""

from interp.codegen.emit.maths import rarely, whole
from interp.codegen.emit.types import FLOAT32, FLOAT64, NotNative
from interp.codegen.emit.value import Number, Value, promote, where

# In float64, a whole number of this many bits times a float32 is exact.
_QUOTIENT_BITS = 28
_LARGEST_QUOTIENT_BITS = 128 + 149


def floor_divide(dividend: Number, divisor: Number) -> Value:
    """Of signed integers."""
    a, b = promote(dividend, divisor)
    if a.dtype.kind != "i":
        raise NotNative(a.dtype)
    would_trap = (b == 0) | (b == -1)
    quotient = where(would_trap, a * b, a.quotient(where(would_trap, 1, b)))
    return where(_signs_differ(a - quotient * b, b), quotient - 1, quotient)


def remainder(dividend: Number, divisor: Number) -> Value:
    """Of float32 values, exactly. It has the divisor's sign."""
    a, b = promote(dividend, divisor)
    if a.dtype != FLOAT32:
        raise NotNative(a.dtype)
    wide, step = a.astype(FLOAT64), b.astype(FLOAT64)

    def in_stages() -> Value:
        rest = wide
        for bits in reversed(range(_QUOTIENT_BITS, _LARGEST_QUOTIENT_BITS, _QUOTIENT_BITS)):
            rest = _truncated_remainder(rest, step * 2.0**bits)
        return rest

    moderate = rarely(abs(wide) >= abs(step) * 2.0**_QUOTIENT_BITS, in_stages, wide)
    rest = where(abs(a) < abs(b), a, _truncated_remainder(moderate, step).astype(FLOAT32))
    rest = where(_signs_differ(rest, b), rest + b, rest)
    return rest.intrinsic("copysign", b)


def _truncated_remainder(a: Value, b: Value) -> Value:
    return a - whole(a / b, "trunc") * b


def _signs_differ(rest: Value, divisor: Value) -> Value:
    return ((rest < 0) & (divisor > 0)) | ((rest > 0) & (divisor < 0))
