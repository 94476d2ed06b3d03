"""Sines and angles in float32, good to a few units in the last place."""

import math

from interp.codegen.emit.maths import expect_float32, polynomial, rarely, whole
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT32
from interp.codegen.emit.value import Number, Value, multiply_add, promote, where

# The first bits of 2 / pi, in pieces whose products with a float32 are exact in float64.
_TWO_OVER_PI = (0xA2F9836, 0xE4E4415, 0x29FC275, 0x7D1F534, 0xDDC0DB6, 0x295993C, 0x439041F)
_PIECE_BITS = 28
_TURNS_PER_RADIAN = [
    math.ldexp(piece, -2 - _PIECE_BITS * number) for number, piece in enumerate(_TWO_OVER_PI, 1)
]
# Below this, only the first piece's product holds whole turns, and the others may be rounded.
_LARGE_ANGLE = 2.0**20


def sin(x: Value) -> Value:
    turns = _turns(x)
    half = turns.constant(0.5).intrinsic("copysign", turns)
    return where(x == 0, x, _sine_within_a_quarter(where(abs(turns) > 0.25, half - turns, turns)))


def cos(x: Value) -> Value:
    return _sine_within_a_quarter(0.25 - abs(_turns(x)))


def atan2(rise: Number, run: Number) -> Value:
    y, x = promote(rise, run)
    expect_float32(x)
    is_steep = abs(y) > abs(x)
    slope = where(is_steep, abs(x), abs(y)) / where(is_steep, abs(y), abs(x))
    slope = where(abs(x) == abs(y), (x != 0).astype(FLOAT32), slope)  # zeros and infinities too
    angle = _arctangent_up_to_1(slope)
    angle = where(is_steep, math.pi / 2 - angle, angle)
    return where(x.view(INT32) < 0, math.pi - angle, angle).intrinsic("copysign", y)


def _turns(x: Value) -> Value:
    """How far an angle of any size lies from a whole number of turns, in float64."""
    expect_float32(x)
    wide, (first, *others) = x.astype(FLOAT64), _TURNS_PER_RADIAN
    leading = _fraction(wide * first)

    def piece_by_piece() -> Value:
        return _fraction(sum((_fraction(wide * piece) for piece in others), leading))

    return rarely(abs(x) >= _LARGE_ANGLE, piece_by_piece, multiply_add(wide, sum(others), leading))


def _fraction(turns: Value) -> Value:
    return turns - whole(turns, "rint")


def _sine_within_a_quarter(turns: Value) -> Value:
    angle = (turns * math.tau).astype(FLOAT32)
    square = angle * angle
    series = [(-1) ** term / math.factorial(2 * term + 1) for term in range(1, 7)]
    return multiply_add(angle * square, polynomial(square, series), angle)


def _arctangent_up_to_1(slope: Value) -> Value:
    """Past half of that range, the angle is measured from its end."""
    is_far = slope > math.tan(math.pi / 8)
    slope = where(is_far, (slope - 1) / (slope + 1), slope)
    angle = slope * polynomial(slope * slope, [(-1) ** term / (2 * term + 1) for term in range(9)])
    return where(is_far, angle + math.pi / 4, angle)
