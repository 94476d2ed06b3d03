"""Quantised unary operators that the reference samples from a float32 function."""

import ctypes
import math
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from cker.affine import Affine, dequantize, store_floats
from cker.fixed_point import round_half_away
from cker.types import Array, Namespace, Operand

type Function = Callable[[Array], Operand]


def evaluate(x: Array, *, function: Function, source: Affine, target: Affine) -> Operand:
    """Dequantise, apply the function and quantise, as the reference fills an 8-bit table."""
    inverse_scale = np.float32(1) / np.float32(target.scale)
    return store_floats(
        round_half_away(function(dequantize(x, source=source)) * inverse_scale), target
    )


def sample_int16(function: Function, source: Affine, target: Affine) -> Array:
    """A table for `interpolate_int16` that spans the int16 inputs."""
    low, high = dequantize(np.array([-32768, 32767]), source=source)
    lowest, highest = dequantize(np.array([-32768, 32767]), source=target)
    table = sample_range(function, low, high, gain=65536 / (highest - lowest))
    result: Array = store_floats(table, target._replace(zero_point=0))
    return result


def sample_range(function: Function, low: Operand, high: Operand, gain: Operand) -> Array:
    """513 whole numbers, in the bounds' float type, nudged to halve the error between them."""
    step = (high - low) / 512
    points = low + np.arange(513, dtype=np.asarray(low).dtype) * step
    table: Array = round_half_away(function(np.append(points[:-1], high)) * gain)
    between = round_half_away((function(points[1:]) * gain + table[:-1]) / 2)
    midway = round_half_away(function(points[:-1] + step / 2) * gain)
    table[:-1] -= np.nan_to_num(round_half_away((between - midway) / 2), posinf=0, neginf=0)
    return table


def look_up(x: Operand, *, table: Array, xp: Namespace = np) -> Operand:
    """The table is indexed by the 8-bit input, read as unsigned."""
    return xp.take(table, x.view(np.uint8), mode="wrap")


def interpolate_int16(x: Operand, *, table: Array, xp: Namespace = np) -> Operand:
    index = 256 + (x >> 7)
    start, slope = (xp.take(t, index, mode="wrap") for t in (table[:-1], np.diff(table)))
    return start + ((slope.astype(np.int32) * (x & 127) + 64) >> 7).astype(np.int16)


def _from_c_library(name: str, x: Array) -> Operand:
    """The reference calls these. Any other rounding of the last bit changes some entries."""
    function = getattr(ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None), name)
    function.argtypes, function.restype = [ctypes.c_float], ctypes.c_float
    return np.fromiter(map(function, x.tolist()), np.float32)


exp, expm1, log, tanh, _erfc = (
    partial(_from_c_library, name) for name in ("expf", "expm1f", "logf", "tanhf", "erfcf")
)


def logistic(x: Array) -> Operand:
    return 1 / (1 + exp(-x))


def elu(x: Array) -> Operand:
    return np.where(x < 0, expm1(x), x)


def gelu(x: Array) -> Operand:
    return 0.5 * x * _erfc(x * -math.sqrt(0.5))


def gelu_tanh(x: Array) -> Operand:
    return 0.5 * x * (1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def log_or(x: Array, *, otherwise: float) -> Operand:
    return np.where(x > 0, log(x), otherwise)


def rsqrt_or(x: Array, *, otherwise: float) -> Operand:
    return np.where(x > 0, 1 / np.sqrt(x), otherwise)
