"""Cheaper ways to round a sum times a float64 scale to a byte, which give the same bits."""

import numpy as np

from cker.fixed_point import quantize_multipliers, round_half_away
from cker.summation import IntegerArithmetic
from interp.codegen.kernels.layers.finish import Requantized, RoundedToBytes
from interp.codegen.lowering.layers.requantize import LARGEST_SHIFTED_SUM, Finishing
from interp.codegen.target import Target
from interp.ir import Array, DType


def cheaper_nearest(
    arithmetic: IntegerArithmetic, magnitude: Array, dtype: DType, target: Target
) -> Finishing | None:
    """For sums, with their bias, of up to that `magnitude` in each channel."""
    scales = arithmetic.scales
    if dtype.itemsize > 1 or not (magnitude * np.maximum(scales, 1) < LARGEST_SHIFTED_SUM).all():
        return None
    # A microcontroller has slow doubles or none. Elsewhere many proofs would outlast the gain.
    found = None
    if (scales == scales[0]).all():
        found = _in_integers(arithmetic, magnitude.max(keepdims=True), dtype)
    elif target.is_microcontroller:
        found = _in_integers(arithmetic, magnitude, dtype)
    finish = RoundedToBytes(dtype, arithmetic.clamp, arithmetic.output_zero_point)
    return found or Finishing(finish, (scales,))


def _in_integers(arithmetic: IntegerArithmetic, magnitude: Array, dtype: DType) -> Finishing | None:
    """For as many channels as `magnitude` has, which the others repeat.

    Both forms rise with the sum, so they are equal if they agree on each side of every step.
    """
    zero_point, clamp = arithmetic.output_zero_point, arithmetic.clamp
    scales = arithmetic.scales[: len(magnitude)]
    mantissa, exponent = (values.astype(np.int64) for values in quantize_multipliers(scales))
    if exponent.max() > 0 or exponent.min() < -29 or not mantissa.all():
        return None
    low, high = (bound - zero_point for bound in clamp)
    steps = np.floor((np.arange(low, high + 1) - 0.5)[:, None] / scales)
    sums = np.concatenate([steps + near for near in (-1, 0, 1, 2)]).clip(-magnitude, magnitude)
    expected = round_half_away(sums * scales).clip(low, high)

    shift, half, chosen = 1 - exponent, 1 << -exponent, np.zeros_like(mantissa)
    # One more in the mantissa takes exact ties away from zero.
    for candidate in (np.minimum(mantissa + nudge, 2**31 - 1) for nudge in (-1, 1, 0)):
        results = ((sums.astype(np.int64) * candidate >> 30) + half) >> shift
        chosen = np.where((results.clip(low, high) == expected).all(axis=0), candidate, chosen)
    if not chosen.all():
        return None
    return Finishing(Requantized(dtype, clamp, False, zero_point), (chosen, shift, half))
