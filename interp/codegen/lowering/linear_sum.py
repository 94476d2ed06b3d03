"""8-bit ADD and SUB as two multiplications and a shift, where that is proved to give the same bits.

The reference rescales three times. But it has only 65,536 pairs of operands, so a candidate can be
checked against every one, and nearly always some candidate passes.
"""

import functools
import itertools
import math
from typing import Any

import numpy as np

from cker import quantized_arithmetic
from cker.types import Clamp, Namespace
from interp.codegen.emit.primitives import saturate
from interp.codegen.emit.types import INT32
from interp.codegen.emit.value import Value, promote, split
from interp.ir import Array, DType
from interp.ops.plan import Formula

# How near a rounding boundary, in output steps, a sum must be for a candidate to get it wrong.
_DOUBTFUL = 2.0**-6
_FEWEST_BITS = 17  # keeps a candidate's error, 2 * 255 * 2.5 * 2 ** -bits, below `_DOUBTFUL`


def linear_sum(
    a: Value,
    b: Value,
    *,
    factors: tuple[int, int],
    addend: int,
    bits: int,
    clamp: Clamp,
    dtype: DType,
    xp: Namespace,
) -> Value:
    a, b = promote(a.astype(INT32), b.astype(INT32))
    steps = (a * factors[0] + b * factors[1] + addend) >> bits
    result: Value = xp.clip(saturate(split(steps, a.function.target.lanes), dtype), *clamp)
    return result


@functools.lru_cache(1024)
def as_linear_sum(formula: Formula) -> Formula | None:
    parameters: dict[str, Any] = dict(formula.parameters)
    if formula.function is not quantized_arithmetic.add or parameters["target"].dtype.itemsize > 1:
        return None
    (first, second), target = parameters["sources"], parameters["target"]
    slopes = np.array([first.scale, second.scale * (-1 if parameters["subtract"] else 1)])
    slopes /= target.scale
    intercept = target.zero_point + 0.5 - slopes @ (first.zero_point, second.zero_point)
    values = np.arange(256) + np.iinfo(target.dtype).min
    ideal = np.add.outer(values * slopes[0] + intercept, values * slopes[1])
    most_bits = 30 - math.floor(math.log2(np.abs(ideal[::255, ::255]).max() + 1))
    if most_bits < _FEWEST_BITS:
        return None

    low, high = target.clamp
    boundaries = np.rint(ideal).clip(low + 1, high)
    rows, columns = np.nonzero(np.abs(ideal - boundaries) < _DOUBTFUL)
    a, b = values[rows], values[columns]
    is_above = formula(a.astype(target.dtype), b.astype(target.dtype)) >= boundaries[rows, columns]
    for bits, nudges in itertools.product(
        range(most_bits, _FEWEST_BITS - 1, -1), itertools.product((0, -1, 1, -2, 2), repeat=2)
    ):
        factors = np.rint(slopes * 2**bits).astype(np.int64) + nudges
        needed = (
            (boundaries[rows, columns].astype(np.int64) << bits) - a * factors[0] - b * factors[1]
        )
        addend = _addend_between(needed, is_above, round(intercept * 2**bits), bits)
        if addend is not None:
            return Formula.of(
                linear_sum,
                factors=(int(factors[0]), int(factors[1])),
                addend=addend,
                bits=bits,
                clamp=target.clamp,
                dtype=target.dtype,
            )
    return None


def _addend_between(needed: Array, is_above: Array, ideal: int, bits: int) -> int | None:
    """An addend that lifts just the right sums to their boundary, if one lies near the ideal."""
    leeway = int(_DOUBTFUL / 4 * 2**bits)
    least = needed[is_above].max(initial=ideal - leeway)
    return int(least) if least < needed[~is_above].min(initial=ideal + leeway) else None
