import numpy as np
import pytest

from interp.ops.builder import Builder
from tests.conformance.harness import assert_conforms, random_array
from tests.conformance.single import (
    conforms,
    dtypes,
    fed,
    gives,
    random_operand,
    refused,
    zeros,
)

X = fed(np.arange(12).reshape(1, 3, 1, 4), np.float32)


@dtypes("float32 int8 int64 bool string")
@pytest.mark.parametrize("shape", [[12], [2, -1], [-1, 1, 3, 2]])
def test_reshape(dtype, shape):
    x = random_operand(np.random.default_rng(0), (3, 4), dtype)
    conforms("RESHAPE", x, shape)
    conforms("RESHAPE", x, new_shape=tuple(shape))
    conforms("RESHAPE", x, fed(shape, np.int32))


def test_reshape_to_a_scalar():
    conforms("RESHAPE", zeros(1, 1), new_shape=(0,))
    conforms("RESHAPE", zeros(1), np.zeros(0, np.int32))


@pytest.mark.parametrize("shape", [[-1, 2], [0, -1], [2, 0]])
def test_reshape_of_nothing(shape):
    conforms("RESHAPE", zeros(0, 6), shape)


def test_a_shape_computed_from_a_dynamic_batch():
    builder = Builder()
    x = builder.input("x", (None, 2, 3))
    batch = builder.op("STRIDED_SLICE", builder.op("SHAPE", x), [0], [1], [1], shrink_axis_mask=1)
    y = builder.op("RESHAPE", x, builder.op("PACK", batch, 6, values_count=2))
    assert y.shape_signature == (-1, 6)
    rng = np.random.default_rng(0)
    assert_conforms(builder.module(y), *([random_array(rng, (n, 2, 3), "f")] for n in (1, 4)))


@pytest.mark.parametrize("axes", [(), (0,), (-2, 0)])
def test_squeeze(axes):
    conforms("SQUEEZE", X, squeeze_dims=axes)


@pytest.mark.parametrize("axis", [0, 4, -1, -5])
def test_expand_dims(axis):
    conforms("EXPAND_DIMS", X, axis)


def test_shape_and_rank():
    conforms("SHAPE", X, out_type=np.dtype(np.int32))
    conforms("SHAPE", X, out_type=np.dtype(np.int64))
    conforms("RANK", X)


@dtypes("int32 int64")
def test_broadcast_args(dtype):
    conforms("BROADCAST_ARGS", fed([2, 1, 3], dtype), fed([4, 1], dtype))


@dtypes("uint8 int16 int32 uint32")
def test_bitcast(dtype):
    conforms("BITCAST", X, dtype=dtype)
    conforms(
        "BITCAST",
        fed(np.arange(16 // np.dtype(dtype).itemsize).reshape(2, -1), dtype),
        dtype="int64",
    )


@dtypes("float32 float16 int8 int16 int32 int64 bool")
def test_fill(dtype):
    value = random_operand(np.random.default_rng(1), (), dtype)
    conforms("FILL", [2, 9], value)
    conforms(
        "FILL",
        fed([3, 1], np.int64),
        value,
        dtype=value.value.dtype,
        quantization=value.quantization,
    )


@dtypes("float32 int32 int64")
def test_zeros_like(dtype):
    conforms("ZEROS_LIKE", fed([[1, 2, 3]], dtype))


@dtypes("float32 int32 int64")
@pytest.mark.parametrize("bounds", [(0, 5, 1), (3, 18.5, 4.25), (10, -3, -3), (2, 3, 7)])
def test_range(dtype, bounds):
    conforms("RANGE", *(fed(np.array(bound).astype(dtype)) for bound in bounds))


def test_fill_with_a_string():
    conforms("FILL", fed([2], np.int32), np.array(b"word", object), dtype=object)


def test_an_empty_range():
    gives(np.int32([]), "RANGE", fed(2, np.int32), 2, 1)


def test_densify_passes_its_constant_on():
    gives(X.value, "DENSIFY", X.value)


def test_refusals():
    refused("cannot reshape", "RESHAPE", X, [5, -1])
    refused("cannot reshape", "RESHAPE", X, [-1, -1])
    refused("cannot reshape", "RESHAPE", X, [-3, -4])
    refused("a size of 1", "SQUEEZE", X, squeeze_dims=(1,))
    refused("out of range", "EXPAND_DIMS", X, 5)
    refused("a last axis of 2", "BITCAST", X, dtype=np.int64)
    refused("would have the shape", "FILL", np.int64([2**62, 0, 2**62]), zeros())
    refused("no negative size", "FILL", [2, -1], zeros())
    refused("do not broadcast", "BROADCAST_ARGS", [2], [3])
    refused("do not lead", "RANGE", 0, 5, 0)
    refused("do not lead", "RANGE", 0, 1, -2)
