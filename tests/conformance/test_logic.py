import numpy as np
import pytest

from interp.ir import Quantization
from tests.conformance.single import (
    broadcast_shapes,
    cases,
    conforms,
    dtypes,
    fed,
    gives,
    plain_operand,
    random_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

COMPARISONS = "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"
SHIFTABLE = "int8 uint8 int16 uint16 int32 uint32"


@cases({COMPARISONS: "float32 float16 int32 int64", "EQUAL LESS": "int16"})
@seeded
def test_comparisons(kind, dtype, rng):
    conforms(kind, *(fed(rng.integers(-2, 3, shape), dtype) for shape in broadcast_shapes(rng)))


@cases({COMPARISONS: "int8 uint8 int16"})
@seeded
def test_quantized_comparisons(kind, dtype, rng):
    scale, zero_point = rng.choice([0.001, 0.3]), 3 * (dtype != "int16")
    x = fed(np.arange(17)[:, None], dtype, Quantization.of(scale, zero_point))
    conforms(kind, x, fed(np.arange(17), dtype, Quantization.of(scale * rng.integers(1, 3))))


@cases(
    {
        "EQUAL NOT_EQUAL": "bool string",
        "LOGICAL_AND LOGICAL_OR": "bool",
        "BITWISE_XOR": SHIFTABLE,
    }
)
@seeded
def test_plain_operands(kind, dtype, rng):
    conforms(
        kind, *(plain_operand(rng, (1, *shape)[-4:], dtype) for shape in broadcast_shapes(rng))
    )


def test_bytes_without_a_scale_are_compared_as_integers():
    gives(np.array([True, False]), "LESS", fed([1, 200], np.uint8), np.uint8(2))


def test_nan_is_unequal_to_itself():
    for kind in COMPARISONS.split():
        conforms(kind, *[fed([np.nan, 1], np.float32)] * 2)


def test_not():
    conforms("LOGICAL_NOT", fed([True, False]))


@dtypes(SHIFTABLE)
@seeded
def test_right_shift(dtype, rng):
    shape, counts = broadcast_shapes(rng)
    bits = fed(rng.integers(-2, 40, counts).astype(dtype))
    conforms("RIGHT_SHIFT", plain_operand(rng, shape, dtype), bits)


@dtypes("int8 int32")
def test_left_shift(dtype):
    expected = np.array([3, -24, 0, 0], dtype)
    gives(expected, "STABLEHLO_SHIFT_LEFT", fed([3, -3, 1, 1], dtype), fed([0, 3, 32, -1], dtype))


@dtypes("bool int8 int32")
def test_stablehlo_and(dtype):
    expected = np.array([4, 0, 2]).astype(dtype)
    gives(expected, "STABLEHLO_AND", fed([6, 0, -2], dtype), fed([12, 5, 3], dtype))


@dtypes("bool float32 int8 uint8 int16 int32 uint32 int64")
@seeded
def test_select_v2(dtype, rng):
    condition, *shapes = broadcast_shapes(rng, 3)
    x, y = (plain_operand(rng, shape, dtype) for shape in shapes)
    conforms("SELECT_V2", random_operand(rng, condition, "bool"), x, y)


@pytest.mark.parametrize("condition_rank", [0, 1, 3])
@seeded
def test_select(condition_rank, rng):
    shape = random_shape(rng, 3)
    x, y = (random_operand(rng, shape, "float32") for _ in "xy")
    conforms("SELECT", random_operand(rng, shape[:condition_rank], "bool"), x, y)


def test_refusals():
    refused("found string", "LESS", fed([b"a"], object), fed([b"a"], object))
    refused("found float32", "LOGICAL_AND", zeros(2), zeros(2))
    refused("found float32", "SELECT_V2", zeros(2), zeros(2), zeros(2))
    refused("expected shape", "SELECT", zeros(3, dtype=bool), zeros(2, 3), zeros(2, 3))
