import numpy as np

from interp.ir import Quantization
from tests.conformance.harness import random_quantization
from tests.conformance.single import (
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


def shape_and_axis(rng):
    shape = random_shape(rng)
    return list(shape), int(rng.integers(-len(shape), len(shape)))


@dtypes("float32 float16 int8 uint8 int16 int32 uint32 int64 bool")
@seeded
def test_concatenation(dtype, rng):
    (shape, axis), values = shape_and_axis(rng), []
    output = random_quantization(rng, np.dtype(dtype))
    for shape[axis] in rng.integers(0, 18, rng.integers(1, 4)).tolist():
        value = random_operand(rng, shape, dtype)
        values.append(value._replace(quantization=output) if dtype == "int8" else value)
    conforms("CONCATENATION", *values, axis=axis, quantization=output)


def test_int8_concatenation_rescales():
    x, y = fed([4, -6], np.int8, Quantization.of(0.5)), fed([9], np.int8, Quantization.of(1, 2))
    gives(np.int8([3, -2, 8]), "CONCATENATION", x, y, quantization=Quantization.of(1, 1))


@dtypes("float32 int8 uint8 int16 int32 uint32 int64")
@seeded
def test_pack(dtype, rng):
    (shape, axis), count = shape_and_axis(rng), int(rng.integers(1, 4))
    del shape[axis]
    values = (fed(random_operand(rng, shape, dtype).value) for _ in range(count))
    conforms("PACK", *values, axis=axis, values_count=count)


@dtypes("float32 int8 uint8 int16 int32 bool")
@seeded
def test_unpack(dtype, rng):
    shape, axis = shape_and_axis(rng)
    shape[axis] = count = int(rng.integers(1, 4))
    conforms("UNPACK", random_operand(rng, shape, dtype), outputs=count, axis=axis, num=count)


@dtypes("float32 int8 uint8 int16 int32")
@seeded
def test_split(dtype, rng):
    (shape, axis), count = shape_and_axis(rng), int(rng.integers(1, 4))
    shape[axis] *= count
    conforms("SPLIT", axis, random_operand(rng, shape, dtype), outputs=count, num_splits=count)


@dtypes("float32 int8 uint8 int16 int32 int64")
@seeded
def test_split_v(dtype, rng):
    (shape, axis), lengths = shape_and_axis(rng), rng.integers(0, 10, 3).tolist()
    shape[axis], lengths[rng.integers(3)] = sum(lengths), -1
    conforms("SPLIT_V", random_operand(rng, shape, dtype), lengths, axis, outputs=3, num_splits=3)


def test_refusals():
    refused("but for axis 0", "CONCATENATION", zeros(2, 3), zeros(2, 4))
    refused("but for axis 1", "CONCATENATION", zeros(2, 3), zeros(2), axis=1)
    refused("out of range", "CONCATENATION", zeros(2), axis=1)
    refused("found int32", "CONCATENATION", zeros(2), zeros(2, dtype=np.int32))
    refused("activation", "CONCATENATION", zeros(2), fused_activation_function="RELU")
    refused("expected shape", "PACK", zeros(2), zeros(3))
    refused("2 slices", "UNPACK", zeros(3), outputs=2)
    refused("equal parts", "SPLIT", 0, zeros(3), outputs=2)
    refused("cannot split", "SPLIT_V", zeros(3), [4, -1], 0, outputs=2)
    refused("expected 3 output", "SPLIT_V", zeros(3), [1, 1, 1], 0, outputs=2)
