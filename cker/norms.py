"""Divide by a sum of squares along the last axis."""

import numpy as np

from cker.fixed_point import Multiplier, inverse_square_root, narrow, rescale
from cker.pool import sum_pool
from cker.types import Array, Namespace, Operand
from cker.window import Window

_LEAST_NORM = 1e-6


def l2_normalize(x: Array) -> Operand:
    return x * inverse_norm(np.square(x, dtype=np.float64).sum(-1, keepdims=True))


def inverse_norm(sum_of_squares: Operand, xp: Namespace = np) -> Operand:
    return (1 / xp.maximum(xp.sqrt(sum_of_squares), _LEAST_NORM)).astype(np.float32)


def l2_normalize_8bit(x: Array, *, zero_point: int) -> Operand:
    """The result has steps of 1/128, and its zero is in the middle of the type."""
    limits, steps = np.iinfo(x.dtype), x.astype(np.int32) - zero_point
    total = np.square(steps).sum(-1, np.int64, keepdims=True).clip(1, 2**31 - 1).astype(np.int32)
    mantissa, exponent = inverse_square_root(total)
    # The reference puts the factor of 128 in other places for the two types, and so rounds apart.
    if x.dtype == np.uint8:
        results = rescale(128 * steps, Multiplier(mantissa, exponent)) + 128
    else:
        results = rescale(steps, Multiplier(mantissa, exponent + 7))
    return narrow(results, (limits.min, limits.max), x.dtype)


def local_response(x: Array, *, radius: int, bias: float, alpha: float, beta: float) -> Operand:
    """x / (bias + alpha * the sum of the squares within `radius` channels) ** beta."""
    squares = np.square(x, dtype=np.float64).reshape(-1, x.shape[-1], 1)
    window = Window((2 * radius + 1,), (1,), (1,), (radius,))
    return x * (bias + alpha * sum_pool(squares, window, x.shape[-1:]).reshape(x.shape)) ** -beta
