"""8-bit MUL in float32, where that is proved to give the same bits.

The reference rescales in 64 bits. Both it and a candidate rise with the product, so they agree
everywhere if they do on either side of each step.
"""

import functools
from typing import Any

import numpy as np

from cker import quantized_arithmetic
from cker.affine import Affine, centre, multiplier_of, store
from cker.fixed_point import rescale
from cker.types import Namespace, Operand
from interp.codegen.emit.primitives import saturate
from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.emit.value import Value, promote, split
from interp.ir import Array
from interp.ops.plan import Formula

_LARGEST_PRODUCT = 255 * 255
_LARGEST_SCALE = 1 << 10  # beyond which the reference's own arithmetic may wrap around
_NUDGES = np.array([0, -1, 1, -2, 2, -4, 4], np.float32)
_ROUNDING_UNIT = 2.0**-17  # the last place of a float32 below 128


def float_product(
    a: Value,
    b: Value,
    *,
    sources: tuple[Affine, Affine],
    target: Affine,
    scale: float,
    roundings: tuple[float, float],
    xp: Namespace,
) -> Value:
    a, b = promote(*(centre(x, source).astype(FLOAT32) for x, source in zip((a, b), sources)))
    product, (below, above) = a * b, map(np.float32, roundings)
    has_negatives = target.clamp[0] < target.zero_point
    rounding = xp.where(product < 0, below, above) if has_negatives else above
    parts = split(_steps(product, scale, rounding), a.function.target.lanes)
    result: Value = xp.clip(saturate(parts, target.dtype, target.zero_point), *target.clamp)
    return result


@functools.lru_cache(1024)
def as_float_product(formula: Formula) -> Formula | None:
    parameters: dict[str, Any] = dict(formula.parameters)
    if formula.function is not quantized_arithmetic.multiply:
        return None
    (first, second), target = parameters["sources"], parameters["target"]
    real = first.scale * second.scale / target.scale
    if {x.dtype.itemsize for x in (first, second, target)} != {1} or not 0 < real < _LARGEST_SCALE:
        return None
    # The first of the reference's two roundings adds to the second.
    exponent = multiplier_of(real).exponent
    rounding = 0.5 + (2.0 ** (exponent - 1) if exponent < 0 else 0)
    sides = [_Side(sign, real, rounding, target) for sign in (-1, 1)]
    for scale in np.float32(real) + _NUDGES * np.spacing(np.float32(real)):
        below, above = (side.rounding_for(scale) for side in sides)
        if below and above:
            return Formula.of(
                float_product, **parameters, scale=float(scale), roundings=(below, above)
            )
    return None


class _Side:
    """The products of one sign that lie around the steps, and the reference's results for them."""

    def __init__(self, sign: int, real: float, rounding: float, target: Affine) -> None:
        crossings = np.floor((np.arange(1, 257) - rounding) / real)[:, None] + np.arange(-1, 3)
        magnitudes = np.sort(np.append(crossings, [0, np.inf]).clip(0, _LARGEST_PRODUCT))
        self._products = sign * magnitudes.astype(np.int32)
        self._expected = store(rescale(self._products, multiplier_of(real)), target)
        self._has_every_step = not np.diff(self._expected)[np.diff(magnitudes) > 1].any()
        self._candidates = sign * (np.float32(rounding) + _NUDGES * _ROUNDING_UNIT)
        self._target = target

    def rounding_for(self, scale: np.float32) -> float | None:
        steps = _steps(self._products.astype(np.float32), scale, self._candidates[:, None])
        is_right: Array = (store(steps, self._target) == self._expected).all(axis=1)
        found = self._candidates[is_right & self._has_every_step]
        return float(found[0]) if found.size else None


def _steps(product: Operand, scale: float | np.float32, rounding: Operand) -> Operand:
    return (product * scale + rounding).astype(INT32)
