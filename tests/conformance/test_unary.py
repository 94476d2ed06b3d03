import math

import numpy as np
import pytest

from interp.ir import Quantization
from interp.ir.dtypes import dtype_named
from interp.ops.builder import Builder
from tests.conformance.harness import assert_conforms, random_array, random_quantization
from tests.conformance.single import (
    broadcast_shapes,
    cases,
    conforms,
    dtypes,
    fails_to_run,
    fed,
    gives,
    random_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

RELUS = "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 LEAKY_RELU"
ACTIVATIONS = f"{RELUS} LOGISTIC TANH HARD_SWISH ELU GELU"


def random_options(rng, kind):
    options = {
        "LEAKY_RELU": {"alpha": rng.uniform(-1, 2)},
        "GELU": {"approximate": rng.random() < 0.5},
    }
    return options.get(kind, {})


def many_values(rng, dtype):
    """Every 8-bit value, or a sweep of the 16-bit ones, with a random quantisation."""
    limits = np.iinfo(dtype)
    values = np.linspace(limits.min, limits.max, 256 if limits.bits == 8 else 2000).round()
    return fed(values, dtype, random_quantization(rng, np.dtype(dtype), rng.choice([1, 4, 10])))


@cases(
    {
        f"{ACTIVATIONS} EXP LOG SQRT RSQRT ABS NEG SQUARE SIGN CEIL FLOOR ROUND SIN COS": "float32",
        "ABS NEG SIGN": "int32",
        "ABS NEG": "int16",
        "NEG": "int8 int64",
        "SIGN": "float64",
        "SIN COS FLOOR ROUND NEG LOGISTIC TANH": "float16",
    }
)
@seeded
def test_plain_numbers(kind, dtype, rng):
    x = random_array(rng, random_shape(rng), dtype) * np.dtype(dtype).type(4)
    conforms(kind, fed(x), **random_options(rng, kind))


@cases(
    {
        f"{RELUS} GELU HARD_SWISH": "int8 uint8",
        "ELU EXP LOG ABS NEG": "int8",
        "RELU RELU6 LEAKY_RELU GELU EXP LOG ABS": "int16",
    }
)
@seeded
def test_quantized(kind, dtype, rng):
    x, output = many_values(rng, dtype), random_quantization(rng, np.dtype(dtype), 4)
    conforms(kind, x, quantization=output, **random_options(rng, kind))


@cases({"LOGISTIC TANH": "int8 uint8 int16"})
@seeded
def test_quantized_with_a_fixed_output_scale(kind, dtype, rng):
    lowest = int(np.iinfo(dtype).min)
    output = (1 / 256, lowest) if kind == "LOGISTIC" else (1 / 128, lowest + 128)
    output = Quantization.of(2.0**-15) if dtype == "int16" else Quantization.of(*output)
    conforms(kind, many_values(rng, dtype), quantization=output)


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
@pytest.mark.parametrize("scale", [2.0**-13, 2.0**-12, 1.0005 * 2.0**-12, 0.9995 * 2.0**-11])
def test_int16_input_scales_near_a_power_of_two(kind, scale):
    x = fed(np.arange(-32768, 32768, 7), np.int16, Quantization.of(scale))
    conforms(kind, x, quantization=Quantization.of(2.0**-15))


@cases({"SQRT RSQRT": "int8 int16"})
@seeded
def test_quantized_roots(kind, dtype, rng):
    values, quantization = many_values(rng, dtype)
    if dtype == "int8" and rng.random() < 0.5:
        quantization = Quantization.of(quantization.scale, -128)
    x = fed(values[values >= quantization.zero_point], dtype, quantization)
    conforms(kind, x, quantization=random_quantization(rng, np.dtype(dtype), 4))


@dtypes("float32 int8 uint8 int16")
@seeded
def test_prelu(dtype, rng):
    shape, _ = broadcast_shapes(rng)
    alpha = random_operand(rng, shape[-1:], "int8" if dtype == "int16" else dtype)
    output = random_quantization(rng, np.dtype(dtype))
    conforms("PRELU", random_operand(rng, shape, dtype), alpha, quantization=output)


@pytest.mark.parametrize("centre", [-9, -5, -1, 0, 3])
def test_gelu_is_accurate_in_its_tail(centre):
    x = np.linspace(centre - 0.1, centre + 0.1, 33, dtype=np.float32)
    expected = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x.tolist()]
    gives(np.float32(expected), "GELU", fed(x))


@pytest.mark.parametrize("kind", [*ACTIVATIONS.split(), "SIGN"])
def test_nan_propagates(kind):
    gives(np.float32([np.nan]), kind, fed([np.nan], np.float32))


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH", "NEG", "FLOOR", "ROUND"])
def test_bfloat16(kind):
    """LiteRT's Python interface has no bfloat16, so the model casts to it and back."""
    builder = Builder()
    narrow = builder.op("CAST", builder.input("x", (33,)), dtype=dtype_named("bfloat16"))
    module = builder.module(builder.op("CAST", builder.op(kind, narrow), dtype=np.float32))
    assert_conforms(module, [np.linspace(-4, 4.5, 33, dtype=np.float32)])


def test_round_takes_halves_to_even():
    conforms("ROUND", fed([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5], np.float32))


@pytest.mark.parametrize("kind", ["SQRT", "RSQRT"])
def test_a_quantized_root_of_a_negative_number(kind):
    fails_to_run("negative", kind, fed([-1], np.int8, Quantization.of(0.1)))


def test_refusals():
    wide = zeros(2, dtype=np.int16, quantization=Quantization.of(0.01))
    refused("a scale and zero point", "TANH", zeros(2, dtype=np.int8))
    refused("a positive scale", "RELU", zeros(2, dtype=np.int8, quantization=Quantization.of(0)))
    refused("a scale of 1/32768", "LOGISTIC", wide)
    refused("found int32", "EXP", zeros(2, dtype=np.int32))
    refused("finite alpha", "LEAKY_RELU", zeros(2), alpha=math.inf)
    refused("do not broadcast", "PRELU", zeros(2, 3), zeros(2))
