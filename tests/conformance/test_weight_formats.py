"""The kinds of weights and biases that convolutions and dense layers take, beyond the usual."""

import numpy as np
import pytest

from interp import Builder, Quantization
from interp.ir import Tensor
from tests.conformance.harness import (
    FLOAT_TOLERANCE,
    assert_conforms,
    random_array,
    random_inputs,
    random_quantization,
)
from tests.conformance.layers import activation_option, assert_matches
from tests.conformance.single import build, random_operand, seeded

WEIGHT_SHAPES = {
    "CONV_2D": (5, 3, 2, 8),
    "DEPTHWISE_CONV_2D": (1, 3, 2, 8),
    "TRANSPOSE_CONV": (5, 3, 2, 8),
    "FULLY_CONNECTED": (5, 8),
}
kinds = pytest.mark.parametrize("kind", WEIGHT_SHAPES)


def check(rng, kind, dtype, bits=8, bias_dtype=np.int32, per_channel=True, **options):
    shape, axis = WEIGHT_SHAPES[kind], 3 if kind == "DEPTHWISE_CONV_2D" else 0
    largest, builder = 2 ** (bits - 1) - 1, Builder()
    x = builder.input("x", (2, 5, 4, 8), dtype, random_quantization(rng, np.dtype(dtype)))
    scales = rng.uniform(0.1, 0.3, shape[axis] if per_channel else 1) / largest
    values = rng.integers(-largest, largest + 1, shape, np.int8)
    weights = builder.constant(values, Quantization.of(scales, 0, axis))
    weights.bits = bits if bits < 8 else None
    if dtype == "float32":
        bias = random_array(rng, shape[axis], dtype)
    else:
        values = rng.integers(-99, 99, shape[axis], bias_dtype)
        bias = builder.constant(values, Quantization.of(scales * x.quantization.scale))
    operands = x, weights, bias
    if kind == "TRANSPOSE_CONV":
        operands, options["stride_h"] = ([2, 9, 4, 5], weights, x, bias), 2
    target = random_quantization(rng, x.dtype)
    module = builder.module(
        builder.op(kind, *operands, quantization=target, **options, **activation_option(rng))
    )
    # LiteRT's hybrid transposed convolution sums in float32. Its others round only at the end.
    tolerance = FLOAT_TOLERANCE if kind == "TRANSPOSE_CONV" else 2**-22
    assert_conforms(module, random_inputs(rng, module), tolerance=tolerance)


@kinds
@seeded
def test_hybrid_with_a_scale_for_each_channel(kind, rng):
    check(rng, kind, "float32")


@pytest.mark.parametrize("kind", ["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"])
@seeded
def test_hybrid_with_one_scale(kind, rng):
    check(rng, kind, "float32", per_channel=False)


@pytest.mark.parametrize(
    ("kind", "dtype", "bits"),
    [
        *(("FULLY_CONNECTED", dtype, bits) for dtype in ("float32", "int8") for bits in (2, 4)),
        ("CONV_2D", "float32", 4),
        ("CONV_2D", "int8", 4),
        ("DEPTHWISE_CONV_2D", "int8", 4),
    ],
)
@seeded
def test_packed_weights(kind, dtype, bits, rng):
    check(rng, kind, dtype, bits)


@kinds
@seeded
def test_int16_with_a_wide_bias(kind, rng):
    check(rng, kind, "int16", bias_dtype=np.int64)


@pytest.mark.parametrize("kind", ["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"])
@pytest.mark.parametrize("options", [{}, {"quantized_bias_type": np.dtype(np.int32)}])
@seeded
def test_int16_with_a_narrow_bias(kind, options, rng):
    check(rng, kind, "int16", **options)


@seeded
def test_blockwise_weights(rng):
    scales = rng.uniform(0.01, 0.1, (8, 3)).astype(np.float16).astype(np.float32)
    blocks = Quantization(scales, np.zeros(scales.shape, np.int64), axis=1, block_size=32)
    weights = Tensor.constant("weights", rng.integers(-8, 8, (8, 96), np.int8), blocks)
    weights.bits = 4
    x, bias = random_operand(rng, (3, 96), "float32"), random_array(rng, 8, np.float32)
    assert_matches("BUILTIN_WITHOUT_DEFAULT_DELEGATES", *build("FULLY_CONNECTED", x, weights, bias))
