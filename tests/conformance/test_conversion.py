import numpy as np
import pytest

from interp.ir import Quantization, Tensor
from interp.ops.builder import Builder
from tests.conformance.harness import assert_conforms, random_array, random_quantization
from tests.conformance.single import (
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

CASTABLE = "bool int8 uint8 int16 uint16 int32 uint32 int64 float16 float32 float64 complex64"


def per_axis(rng, shape, axis):
    return Quantization.of(
        rng.uniform(0.01, 0.1, shape[axis]), rng.integers(0, 9, shape[axis]), axis
    )


@dtypes("int8 uint8 int16")
@seeded
def test_quantize(dtype, rng):
    output = random_quantization(rng, np.dtype(dtype))
    halves = (rng.integers(-300, 300, random_shape(rng)) / 2 * output.scale).astype(np.float32)
    conforms("QUANTIZE", fed(halves), dtype=dtype, quantization=output)
    conforms("QUANTIZE", fed(halves, np.float16), dtype=dtype, quantization=output)


def test_quantize_saturates_and_stores_nan_as_zero():
    x = fed([np.inf, -np.inf, 1e30, np.nan], np.float32)
    gives(np.int8([127, -128, 127, 5]), "QUANTIZE", x, quantization=Quantization.of(0.5, 5))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *(
            (source, target)
            for source in ("int8", "uint8")
            for target in ("int8", "uint8", "int16")
        ),
        *(("int16", target) for target in ("int8", "int16", "int32")),
        *(("int32", target) for target in ("int8", "int16")),
    ],
)
@seeded
def test_requantize(source, target, rng):
    before, after = (
        random_quantization(rng, np.dtype(dtype)) or Quantization.of(1e-4)
        for dtype in (source, target)
    )
    x = fed(random_array(rng, random_shape(rng), source), source, before)
    conforms("QUANTIZE", x, dtype=target, quantization=after)


@dtypes("int8 uint8 int16 float16")
@seeded
def test_dequantize(dtype, rng):
    x = random_operand(rng, random_shape(rng), dtype)
    conforms("DEQUANTIZE", x)
    conforms("DEQUANTIZE", Tensor.constant("weights", *x))


@dtypes("int8 uint8")
@seeded
def test_per_axis(dtype, rng):
    shape = random_shape(rng, 3)
    quantization = per_axis(rng, shape, int(rng.integers(3)))
    conforms("DEQUANTIZE", fed(random_array(rng, shape, dtype), dtype, quantization))
    conforms(
        "QUANTIZE", random_operand(rng, shape, "float32"), dtype=dtype, quantization=quantization
    )


@pytest.mark.parametrize("bits", [2, 4])
def test_dequantize_packed_weights(bits):
    rng = np.random.default_rng(bits)
    values = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (3, 5), np.int8)
    weights = Tensor.constant("weights", values, per_axis(rng, values.shape, 0))
    weights.bits = bits
    conforms("DEQUANTIZE", weights)


def test_dequantize_with_a_scale_of_zero():
    conforms("DEQUANTIZE", fed([0, 3], np.int8, Quantization.of(0.0)))


def test_dequantize_blocks():
    values, scales = np.arange(-8, 8, dtype=np.int8).reshape(2, 8), np.float32([[1, 2], [4, 8]])
    blocks = Quantization(scales, np.zeros((2, 2), np.int64), axis=1, block_size=4)
    gives(values * scales.repeat(4, axis=1), "DEQUANTIZE", Tensor.constant("w", values, blocks))


@pytest.mark.parametrize("source", CASTABLE.split())
@pytest.mark.parametrize("target", CASTABLE.split())
def test_cast(source, target):
    values = np.array([0, 0.5, 1, 2.75, 100.5, 127, -1.5 * (np.dtype(target).kind != "u")])
    conforms("CAST", fed(abs(values) if source[0] == "u" else values, source), dtype=target)


@dtypes("int8 uint8 int32 uint32 int64")
def test_a_cast_of_floats_saturates(dtype):
    conforms("CAST", fed([1e30, -np.inf, np.nan, 2**31, -3], np.float32), dtype=dtype)


@pytest.mark.parametrize("kind", ["QUANTIZE", "CAST"])
@dtypes("int8 uint8")
def test_a_round_trip_through_4_bits(kind, dtype):
    builder, quantization = Builder(), Quantization.of(0.5, 1) if kind == "QUANTIZE" else None
    packed = builder.op(kind, builder.input("x", (40,)), dtype=dtype, quantization=quantization)
    packed.bits = 4
    y = builder.op("DEQUANTIZE" if quantization else "CAST", packed, dtype=np.float32)
    assert_conforms(builder.module(y), [np.linspace(-20, 20, 40, dtype=np.float32)])


@cases({"REAL IMAG COMPLEX_ABS": "complex64 complex128"})
def test_complex_parts(kind, dtype):
    conforms(kind, fed([3 + 4j, -1j, 2], dtype))


@seeded
def test_fake_quant(rng):
    options = {
        "min": rng.uniform(-2, 0.2),
        "max": rng.uniform(0.5, 2),
        "num_bits": int(rng.integers(2, 17)),
    }
    conforms("FAKE_QUANT", random_operand(rng, random_shape(rng), "float32"), **options)


def test_refusals():
    three_scales = Quantization.of([1, 2, 3], axis=1)
    refused("a scale and zero point", "QUANTIZE", zeros(2), dtype=np.int8)
    refused("a scale and zero point", "DEQUANTIZE", zeros(2, dtype=np.int8))
    refused(
        "expected 2 scales", "DEQUANTIZE", zeros(3, 2, dtype=np.int8, quantization=three_scales)
    )
    refused("only numbers", "CAST", zeros(2), dtype=object)
    refused("min < max", "FAKE_QUANT", zeros(2), min=1.0, max=1.0, num_bits=8)
