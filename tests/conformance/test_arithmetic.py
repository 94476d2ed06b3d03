import numpy as np
import pytest

from interp.ir import Quantization, Tensor
from interp.ops.builder import Builder
from tests.conformance.harness import assert_conforms, random_array, random_quantization
from tests.conformance.single import (
    broadcast_shapes,
    build,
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

ACTIVATIONS = ["NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"]
UNIT = Quantization.of(1.0)


def random_pair(rng, dtype):
    return [random_operand(rng, shape, dtype) for shape in broadcast_shapes(rng)]


def away_from_zero(operand):
    """Zero is no divisor, and LiteRT shifts by over 31 bits for a small quantised dividend."""
    value, quantization = operand
    zero = quantization.zero_point if quantization else 0
    near = abs(value.astype(np.float64) - zero) < 8 * (value.dtype.kind != "f")
    return fed(np.where(near, zero ^ 32, value), value.dtype, quantization)


@cases(
    {
        "ADD SUB MUL DIV": "float32 int32 int8 uint8 int16",
        "ADD SUB MUL": "int64",
        "ADD MUL": "float16",
        "MUL": "uint32",
    }
)
@seeded
def test_with_a_fused_activation(kind, dtype, rng):
    x, y = random_pair(rng, dtype)
    conforms(
        kind,
        *(map(away_from_zero, (x, y)) if kind == "DIV" else (x, y)),
        quantization=random_quantization(rng, x.value.dtype, magnitude=4),
        fused_activation_function=str(rng.choice(ACTIVATIONS)),
    )


@cases(
    {
        "SQUARED_DIFFERENCE": "float32 int32 int8",
        "MAXIMUM MINIMUM": "float32 float16 int8 uint8 int16 int32 int64",
    }
)
@seeded
def test_without_options(kind, dtype, rng):
    x, y = random_pair(rng, dtype)
    conforms(kind, x, y, quantization=random_quantization(rng, x.value.dtype, magnitude=8))


@cases({"FLOOR_DIV FLOOR_MOD": "float32 int8 int16 int32", "FLOOR_MOD": "int64"})
@seeded
def test_floored_division(kind, dtype, rng):
    x, y = (fed(random_array(rng, shape, dtype)) for shape in broadcast_shapes(rng))
    conforms(kind, x, away_from_zero(y))


@cases({"ADD MUL": "int16", "MUL": "complex64"})
@seeded
def test_plain_operands(kind, dtype, rng):
    x, y = (fed(random_array(rng, shape, dtype)) for shape in broadcast_shapes(rng))
    conforms(kind, x, y)


@cases({"ATAN2": "float32 float64", "ADD_N": "float32 int32"})
@seeded
def test_equal_shapes(kind, dtype, rng):
    shape = random_shape(rng)
    conforms(kind, *(random_operand(rng, shape, dtype) for _ in range(2 + (kind == "ADD_N"))))


@cases({"ADD SUB MUL": "float32 int8 uint8"})
@seeded
def test_a_constant_operand_and_a_dynamic_batch(kind, dtype, rng):
    shape = random_shape(rng, 2)
    builder = Builder()
    x = builder.input("x", (None, *shape), dtype, random_quantization(rng, np.dtype(dtype)))
    constant = Tensor.constant("k", *random_operand(rng, shape[1:], dtype))
    module = builder.module(builder.op(kind, constant, x))
    assert_conforms(module, *([random_array(rng, (n, *shape), dtype)] for n in (1, 3)))


@pytest.mark.parametrize("kind", ["ADD", "SUB"])
@pytest.mark.parametrize("exponents", [(-12, -15), (-14, -12), (-12, -12)])
@pytest.mark.parametrize("as_shifts", [True, False])
def test_int16_scales_that_are_powers_of_two(kind, exponents, as_shifts):
    rng = np.random.default_rng(0)
    x, y = (fed(random_array(rng, 99, "int16"), None, Quantization.of(2.0**e)) for e in exponents)
    conforms(kind, x, y, quantization=Quantization.of(2.0**-12), pot_scale_int16=as_shifts)


@dtypes("int8 uint8")
@seeded
def test_an_int16_product_in_8_bits(dtype, rng):
    x, y = (fed(random_array(rng, 99, "int16"), None, Quantization.of(2.0**-15)) for _ in "xy")
    conforms(
        "MUL", x, y, dtype=dtype, quantization=Quantization.of(2.0**-7, 128 * (dtype == "uint8"))
    )


@pytest.mark.parametrize("exponent", [0.5, 1.0, 2.0, 3.0, 4.0, -1.5, [1.0, 2.5]])
def test_float_powers(exponent):
    conforms("POW", fed([[0.25, 3], [-2, 1.5]], np.float32), exponent)


@pytest.mark.parametrize("exponent", [0.5, 2.0])
def test_powers_of_infinity(exponent):
    gives(np.float32([np.inf, np.inf]), "POW", fed([np.inf, -np.inf], np.float32), exponent)


def test_a_float_quotient_just_below_a_whole_number():
    conforms("FLOOR_DIV", fed([2.1, 1.0], np.float32), fed([0.7, 0.1], np.float32))


def test_integer_powers():
    conforms("POW", fed([[-3], [0], [7]], np.int32), fed([0, 1, 2, 9], np.int32))
    fails_to_run("negative power", "POW", fed([2], np.int32), fed([-1], np.int32))


@pytest.mark.parametrize("kind", ["MAXIMUM", "MINIMUM", "ADD"])
def test_nan_propagates(kind):
    x, y = fed([np.nan, 1], np.float32), fed([1, np.nan], np.float32)
    options = {"fused_activation_function": "RELU6"} if kind == "ADD" else {}
    gives(np.full(2, np.nan, np.float32), kind, x, y, **options)


def test_a_small_quantized_quotient():
    x, y = fed([0, 1, -1], np.int8, UNIT), fed([127], np.int8, Quantization.of(1.0, -128))
    gives(np.int8([0, 0, 0]), "DIV", x, y)


def test_a_quantized_output_left_at_the_default_type():
    module, feed = build("ADD", *[fed([1, 2], np.uint8, UNIT)] * 2)
    module.main.outputs[0].dtype = np.dtype(np.float32)
    assert_conforms(module, feed)


def test_an_empty_operand():
    gives(np.zeros((0, 3), np.float32), "ADD", zeros(0, 1), zeros(3))


@pytest.mark.parametrize("kind", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
def test_integer_division_by_zero(kind):
    fails_to_run("division by zero", kind, fed([1], np.int32), fed([0], np.int32))


def test_refusals():
    bytes_ = zeros(2, dtype=np.int8, quantization=UNIT)
    offset = zeros(2, dtype=np.int16, quantization=Quantization.of(1.0, 5))
    complex_ = zeros(2, dtype=np.complex64)
    refused("do not broadcast", "ADD", zeros(2), zeros(3))
    refused("expected float32, found int32", "MUL", zeros(2), zeros(2, dtype=np.int32))
    refused("a scale and zero point", "SUB", bytes_, zeros(2, dtype=np.int8))
    refused("a zero point of 0", "MUL", offset, offset)
    refused("TANH", "ADD", zeros(2), zeros(2), fused_activation_function="TANH")
    refused("complex", "MUL", complex_, complex_, fused_activation_function="RELU")
    refused("expected shape", "ADD_N", zeros(2), zeros(1))
