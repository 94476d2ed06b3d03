import numpy as np
import pytest

from interp import Quantization
from tests.conformance.single import (
    conforms,
    dtypes,
    fed,
    gives,
    random_operand,
    random_shape,
    refused,
    seeded,
)

PROBABILITIES = {
    "float32": None,
    "int8": Quantization.of(2**-8, -128),
    "uint8": Quantization.of(2**-8, 0),
    "int16": Quantization.of(2**-15, 0),
}


@pytest.mark.parametrize("dtype", PROBABILITIES)
@pytest.mark.parametrize("beta", [0.3, 1.0, 6.0])
@seeded
def test_softmax(dtype, beta, rng):
    x = random_operand(rng, random_shape(rng), dtype)
    conforms("SOFTMAX", x, beta=beta, quantization=PROBABILITIES[dtype])


@seeded
def test_softmax_from_int8_to_int16(rng):
    x, target = random_operand(rng, random_shape(rng), "int8"), Quantization.of(2**-16, -32768)
    conforms("SOFTMAX", x, dtype=np.int16, quantization=target)


@pytest.mark.parametrize("length", [512, 600, 5000])
def test_many_equal_logits_each_get_less_than_a_step(length):
    x = fed(np.full((1, length), 7), np.int8, Quantization.of(0.1))
    gives(np.full((1, length), -128, np.int8), "SOFTMAX", x, quantization=PROBABILITIES["int8"])


def test_masked_logits_get_nothing_and_nan_spreads():
    x = fed([[0, -np.inf, 0], [0, np.nan, 1]], np.float32)
    gives(np.array([[0.5, 0, 0.5], [np.nan] * 3], np.float32), "SOFTMAX", x)


@dtypes("float32 int8 uint8")
@pytest.mark.parametrize("scale", [0.002, 0.03, 0.13, 0.6])
@seeded
def test_log_softmax(dtype, scale, rng):
    x, target = random_operand(rng, (40, *random_shape(rng, 1)), dtype), None
    if dtype != "float32":
        x = x._replace(quantization=Quantization.of(scale * rng.uniform(1, 2)))
        target = Quantization.of(1 / 16, np.iinfo(dtype).max)
    conforms("LOG_SOFTMAX", x, quantization=target)


def test_log_softmax_refuses_another_output_scale():
    x = fed([1, 2], np.int8, Quantization.of(0.1))
    refused("expected scale 0.0625 and zero point 127", "LOG_SOFTMAX", x)


def test_float16_is_summed_in_float32():
    x = fed(np.zeros(4096), np.float16)
    gives(np.full(4096, 2**-12, np.float16), "SOFTMAX", x)


@dtypes("float32 int8")
@pytest.mark.parametrize("shape", [(37, 1), (37, 2), (16, 3), (37, 4), (37, 5)])
def test_many_short_rows(dtype, shape):
    x = random_operand(np.random.default_rng(0), shape, dtype)
    conforms("SOFTMAX", x, quantization=PROBABILITIES[dtype])
    conforms("LOG_SOFTMAX", x, quantization=x.quantization and Quantization.of(1 / 16, 127))
