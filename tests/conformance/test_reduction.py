import numpy as np
import pytest

from interp.formats import write_tflite
from interp.ir import Quantization
from interp.ops.builder import Builder
from tests.conformance.harness import (
    assert_conforms,
    assert_gives,
    random_array,
    random_quantization,
    run_litert,
)
from tests.conformance.single import (
    build,
    cases,
    conforms,
    dtypes,
    fed,
    gives,
    random_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)


def random_axes(rng, rank):
    """In any order, from either end, and some of them twice."""
    return rng.integers(-rank, rank, rng.integers(1, rank + 1), np.int32)


def shuffled_shape(rng):
    shape = random_shape(rng)
    return shape if rng.random() < 0.5 else tuple(rng.permutation(shape).tolist())


@cases(
    {
        "SUM MEAN": "int32 int64",
        "REDUCE_PROD": "float32 int32 int64",
        "REDUCE_MAX REDUCE_MIN": "float32 int8 uint8 int16 int32 int64 bool",
        "REDUCE_ANY REDUCE_ALL": "bool",
    }
)
@seeded
def test_reductions(kind, dtype, rng):
    x = random_operand(rng, shuffled_shape(rng), dtype)
    conforms(kind, x, random_axes(rng, x.value.ndim), keep_dims=rng.random() < 0.5)


@cases({"SUM MEAN": "float32 int8 uint8 int16"})
@seeded
def test_sums_into_another_scale(kind, dtype, rng):
    x = random_operand(rng, shuffled_shape(rng), dtype)
    target = random_quantization(rng, x.value.dtype, 8 if kind == "SUM" else 1)
    axes = random_axes(rng, x.value.ndim)
    conforms(kind, x, axes, keep_dims=rng.random() < 0.5, quantization=target)


@dtypes("int8 int16")
@seeded
def test_quantized_product(dtype, rng):
    x = random_operand(rng, (2, 3, 2), dtype)
    target = random_quantization(rng, x.value.dtype, 4)
    conforms("REDUCE_PROD", x, random_axes(rng, 3)[:2], quantization=target)


@cases({"MEAN REDUCE_MAX": "float32 int8"})
@pytest.mark.parametrize("axes", [[1], [2], [0, 2], [1, 2]])
def test_dynamic_axes(kind, dtype, axes):
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (None, None, 19), dtype, random_quantization(rng, np.dtype(dtype)))
    feeds = [[random_array(rng, (*outer, 19), dtype)] for outer in [(1, 1), (3, 37), (2, 5)]]
    assert_conforms(builder.module(builder.op(kind, x, axes)), *feeds)


@pytest.mark.parametrize("shape", [(300_000, 1), (100_000, 3), (10_000, 32)])
def test_long_float_sums_are_accurate(shape):
    x = np.full(shape, 100.1, np.float32)
    builder = Builder()
    module = builder.module(builder.op("MEAN", builder.input("x", shape), [0]))
    assert_gives(write_tflite(module), [[x]], [[x[0]]], tolerance=2e-7)


def test_no_axes_and_scalars():
    conforms("SUM", fed([[1, 2]], np.float32), np.zeros(0, np.int32))
    conforms("MEAN", fed(3, np.float32), [0])
    conforms("SUM", fed([[1, 2], [3, 4]], np.float32), fed([1], np.int32))


@pytest.mark.parametrize("kind", ["SUM", "MEAN", "REDUCE_PROD"])
@dtypes("float32 int32")
def test_empty_inputs(kind, dtype):
    conforms(kind, zeros(2, 0, dtype=dtype), [1])
    conforms(kind, zeros(2, 0, dtype=dtype), [0])


@pytest.mark.parametrize("kind", ["REDUCE_MAX", "REDUCE_MIN"])
def test_extremes_keep_nan_and_infinity(kind):
    x = np.full((40, 40), -np.inf, np.float32)
    x[3, 17] = x[39, 0] = np.nan
    gives(x.max(0), kind, fed(x), [0])
    gives(x.max(1), kind, fed(x), [1])


@cases({"ARG_MAX ARG_MIN": "float32 int8 uint8 int32 bool"})
@seeded
def test_positions(kind, dtype, rng):
    x = random_operand(rng, shuffled_shape(rng), dtype)
    tied = x._replace(value=rng.choice(x.value.reshape(-1)[:5], x.value.shape))
    axis, output_type = random_axes(rng, x.value.ndim)[:1], np.dtype(rng.choice(["i4", "i8"]))
    conforms(kind, tied, axis, output_type=output_type)


@pytest.mark.parametrize("kind", ["ARG_MAX", "ARG_MIN"])
def test_positions_pass_over_nan(kind):
    """Along the last axis, LiteRT's answer depends on the lane that holds the NaN."""
    values = [np.nan, -np.inf, np.inf, 1]
    x = np.random.default_rng(0).choice(values, (35, 35), p=[0.91, 0.03, 0.03, 0.03])
    module, feed = build(kind, fed(x, np.float32), 0)
    [[expected]] = run_litert(write_tflite(module), feed)
    gives(expected, kind, fed(x, np.float32), 0)
    gives(expected, kind, fed(x.T, np.float32), 1)


def test_refusals():
    int8 = zeros(2, 3, dtype=np.int8, quantization=Quantization.of(0.5))
    refused("axis 2 is out of range", "SUM", zeros(2, 3), [2])
    refused("expected integers", "MEAN", zeros(2, 3), [0.0])
    refused("a scale and zero point", "MEAN", zeros(2, dtype=np.int8), [0])
    refused("the input's scale", "REDUCE_MAX", int8, [0], quantization=Quantization.of(1))
    refused("expected bool", "REDUCE_ANY", zeros(2), [0])
    refused("one axis", "ARG_MAX", zeros(2, 3), [0, 1])
    refused("at least one element", "ARG_MIN", zeros(2, 0), 1)
    refused("int32 or int64", "ARG_MAX", zeros(2), 0, output_type=np.dtype("f4"))


@dtypes("float32 int32 int64")
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
@seeded
def test_cumulative_sum(dtype, exclusive, reverse, rng):
    x = random_operand(rng, random_shape(rng), dtype)
    axis = int(rng.integers(-x.value.ndim, x.value.ndim))
    conforms("CUMSUM", x, axis, exclusive=exclusive, reverse=reverse)


def test_cumulative_sum_of_nothing():
    gives(np.zeros((2, 0), np.float32), "CUMSUM", zeros(2, 0), 1, exclusive=True)


def test_a_sum_of_booleans_is_whether_any_holds():
    conforms("SUM", fed([[True, True], [False, False], [False, True]]), [1])
