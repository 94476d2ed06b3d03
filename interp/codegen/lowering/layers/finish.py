"""Choose how sums become results, and work out the per-channel constants."""

import enum
from typing import NamedTuple

import numpy as np

from cker.casts import bfloat16_bits
from cker.fixed_point import wide_multiplier
from cker.summation import Arithmetic, FloatArithmetic, HybridArithmetic, IntegerArithmetic
from interp.codegen.emit.primitives import can_truncate
from interp.codegen.emit.types import FLOAT32, NotNative
from interp.codegen.kernels.layers import finish as finishes
from interp.codegen.kernels.layers.finish import Finish
from interp.codegen.kernels.layers.products import Product
from interp.codegen.lowering.layers.requantize import Channels, Finishing
from interp.codegen.lowering.layers.rounding import cheaper_nearest
from interp.codegen.lowering.layers.surplus import capping_pays
from interp.codegen.lowering.site import Site, constant_data
from interp.codegen.target import Target
from interp.ir import Array, DType, Tensor

_FEWEST_WEIGHTS_TO_CORRECT = 1024  # with fewer, the extra pass costs more than quads save


class Quads(enum.Enum):
    """When a kernel can take four bytes in one multiplication, on a target that offers it."""

    NEVER = enum.auto()
    IF_EXACT = enum.auto()
    WITH_CORRECTION = enum.auto()
    WITH_SURPLUS = enum.auto()
    """As `WITH_CORRECTION`, and also on a target that offers it only for capped weights."""


class Summing(NamedTuple):
    """How one operation sums. Every array has the output channels on its first axis."""

    product: Product
    weights: Array
    """Less their zero point."""
    initial: Array
    finish: Finish
    sections: tuple[Array, ...] = ()
    correction: int = 0
    """What was taken off every weight to fit it in a byte. Its products are summed separately."""
    truncating: Finishing | None = None
    """A faster finish, for a kernel that has no other float arithmetic."""


def bias_of(site: Site, position: int = 2) -> Array | None:
    bias = [*site.operation.inputs, None][position]
    return constant_data(bias).reshape(-1) if bias else None


def summing_of(
    site: Site,
    arithmetic: Arithmetic,
    x: Tensor,
    weights: Array,
    quads: Quads = Quads.WITH_CORRECTION,
) -> Summing:
    """For an operation whose third input is its bias."""
    dtypes = (x.dtype, site.output.dtype)
    return site.packed(
        "summing",
        lambda: plan_summing(arithmetic, weights, bias_of(site), dtypes, site.target, quads),
    )


def plan_summing(
    arithmetic: Arithmetic,
    weights: Array,
    bias: Array | None,
    dtypes: tuple[DType, DType],
    target: Target,
    quads: Quads = Quads.IF_EXACT,
) -> Summing:
    """`dtypes` are those of the input and the output."""
    bias = np.zeros(len(weights), np.int32) if bias is None else bias
    if isinstance(arithmetic, FloatArithmetic):
        finish = finishes.Clamped(FLOAT32, arithmetic.clamp)
        # Winograd's method saves more on 3x3 filters. An odd run would end in half a word.
        suits = weights.shape[1:-1] != (3, 3) and weights.shape[-1] % 2 == 0
        if target.rounds_to_bfloat16 and suits:
            return Summing(Product.BFLOATS, bfloat16_bits(weights), bias.astype(np.float32), finish)
        return Summing(Product.FLOATS, weights, bias.astype(np.float32), finish)
    if isinstance(arithmetic, HybridArithmetic):
        weights = weights.view(np.int8)
        return _hybrid(arithmetic, weights, bias, _product(quads, weights, 0, dtypes[0], target))
    product = _product(quads, weights, arithmetic.weight_zero_point, dtypes[0], target)
    may_correct = quads in (Quads.WITH_CORRECTION, Quads.WITH_SURPLUS)
    return _integer(
        arithmetic, weights, bias.astype(np.int64), dtypes, product, may_correct, target
    )


def _product(
    quads: Quads, weights: Array, zero_point: int, source: DType, target: Target
) -> Product:
    if quads is Quads.NEVER or source == np.int16:
        return Product.PAIRS
    if target.dots_bytes:
        return Product.of_bytes(target)
    may_cap = quads is Quads.WITH_SURPLUS and "avx2" in target.features and weights.itemsize == 1
    return Product.CAPPED_QUADS if may_cap and capping_pays(weights, zero_point) else Product.PAIRS


def _hybrid(arithmetic: HybridArithmetic, weights: Array, bias: Array, product: Product) -> Summing:
    quads = product is not Product.PAIRS
    finish = finishes.Dequantized(FLOAT32, arithmetic.clamp, arithmetic.weight_scale_first, quads)
    sections = (arithmetic.weight_scales, bias, _totals(weights))
    return Summing(product, weights, np.zeros(len(weights), np.int32), finish, sections)


def _integer(
    arithmetic: IntegerArithmetic,
    weights: Array,
    bias: Array,
    dtypes: tuple[DType, DType],
    product: Product,
    may_correct: bool,
    target: Target,
) -> Summing:
    (source, dtype), stored, correction = dtypes, weights, 0
    if weights.dtype != np.int8 or arithmetic.weight_zero_point:
        weights = np.subtract(weights, arithmetic.weight_zero_point, dtype=np.int16)
    if (
        product not in (Product.PAIRS, Product.CAPPED_QUADS)
        and weights is not stored
        and (weights != weights.astype(np.int8)).any()
    ):
        pays = weights.size >= _FEWEST_WEIGHTS_TO_CORRECT and len(weights) >= 16
        if may_correct and pays and stored.dtype == np.uint8 and arithmetic.weight_zero_point:
            correction = 128 - arithmetic.weight_zero_point
        else:
            product = Product.PAIRS
    # Operands keep their zero point, and the sums start from what that adds too much.
    initial = -(arithmetic.input_zero_point + product.offset(source)) * _totals(weights)
    reach = _reach(weights, source, arithmetic.input_zero_point)
    weights = weights - correction if correction else weights
    common = (dtype, arithmetic.clamp, arithmetic.output_zero_point)
    mantissa, exponent = arithmetic.multipliers

    if arithmetic.rounding == "double":
        finishing = Finishing(finishes.Rescaled(*common), (mantissa, exponent))
        truncating = None
        if dtype.itemsize == 1:
            channels = Channels(arithmetic, bias - reach, bias + reach)
            finishing = channels.in_one_shift(dtype) or finishing
            truncating = channels.in_floats(dtype) if can_truncate(target) else None
        initial = (initial + bias).astype(np.int32)
        return Summing(product, weights, initial, *finishing, correction, truncating)
    if arithmetic.rounding == "none":
        plain = finishes.Clamped(dtype, arithmetic.clamp)
        return Summing(product, weights, (initial + bias).astype(np.int32), plain, (), correction)
    if reach.max() >= 1 << 31:
        raise NotNative("sums of more than 32 bits")
    if arithmetic.rounding == "nearest":
        if cheaper := cheaper_nearest(arithmetic, abs(bias) + reach, dtype, target):
            initial = (initial + bias).astype(np.int32)
            return Summing(product, weights, initial, *cheaper, correction)
        finish: Finish = finishes.Rounded(*common)
        sections: tuple[Array, ...] = (arithmetic.scales, bias)
    else:
        short, bits = wide_multiplier(arithmetic.multipliers)
        finish, sections = (
            finishes.RescaledWide(*common),
            (short, bits, bias * short + (1 << (bits - 1))),
        )
    return Summing(product, weights, initial.astype(np.int32), finish, sections, correction)


def _totals(weights: Array) -> Array:
    return np.asarray(weights.sum(tuple(range(1, weights.ndim)), np.int64))


def _reach(weights: Array, source: DType, zero_point: int) -> Array:
    """For each channel, a bound on the magnitude of its sums."""
    limits = np.iinfo(source)
    largest = max(limits.max - zero_point, zero_point - limits.min)
    # The absolute value of the most negative weight is right only when read as unsigned.
    return largest * _totals(np.abs(weights).view(f"u{weights.itemsize}"))
