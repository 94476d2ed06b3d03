"""Every form of requantisation against `rescale`, at the sums where its result steps."""

import numpy as np
import pytest

from cker.fixed_point import quantize_multipliers, rescale
from interp import Builder, Quantization
from interp.formats import write_tflite
from tests.conformance.harness import assert_conforms, assert_gives
from tests.conformance.single import seeded


def every_sum():
    """Pixels whose two channels, weighted by 127 and 1, make each sum from -16,000 to 16,000."""
    high, low = np.divmod(np.arange(-16000, 16000), 127)
    return np.stack([high, low], axis=-1).astype(np.int8).reshape(1, 200, 160, 2)


def scaled_sums(scales, bias, zero_point, activation):
    builder = Builder()
    x = builder.input("x", (1, 200, 160, 2), np.int8, Quantization.of(1.0))
    weights = np.tile(np.array([127, 1], np.int8), (len(scales), 1, 1, 1))
    operands = [builder.constant(w, Quantization.of(scales)) for w in (weights, bias)]
    options = {
        "quantization": Quantization.of(1.0, zero_point),
        "fused_activation_function": activation,
    }
    return builder.module(builder.op("CONV_2D", x, *operands, **options))


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
@pytest.mark.parametrize("octaves", [(-9, -5), (-14, -9), (-2, 0), (-1, 2)])
@seeded
def test_any_scales(activation, octaves, rng):
    scales, bias = 2 ** rng.uniform(*octaves, 32), rng.integers(-99999, 99999, 32, np.int32)
    bias = bias // 100 if octaves[0] > -10 else bias
    zero_point = int(rng.choice([-128, 0, rng.integers(-128, 128)]))
    assert_conforms(scaled_sums(scales, bias, zero_point, activation), [every_sum()])


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_scales_with_ties(activation):
    scales = np.array([1, 3, 5, 7]) * 2.0 ** np.array([[-3], [-4], [-7], [-10]])
    module = scaled_sums(scales.reshape(-1), np.zeros(16, np.int32), 3, activation)
    assert_conforms(module, [every_sum()])


@pytest.mark.parametrize("count", [1, 16])
@pytest.mark.parametrize("is_round", [False, True])
@seeded
def test_a_dense_layer_rounds_once(count, is_round, rng):
    octaves = rng.uniform(-12, 1, count)
    scales = Quantization.of(2 ** (octaves.round() if is_round else octaves))
    builder, sums = Builder(), every_sum().reshape(-1, 2)
    x = builder.input("x", sums.shape, np.int8, Quantization.of(1.0))
    constants = np.tile(np.int8([127, 1]), (16, 1)), rng.integers(-999, 999, 16, np.int32)
    operands = [builder.constant(values, scales) for values in constants]
    target = Quantization.of(1.0, rng.integers(-128, 128))
    module = builder.module(builder.op("FULLY_CONNECTED", x, *operands, quantization=target))
    assert_conforms(module, [sums])


@pytest.mark.parametrize("activation", ["NONE", "RELU"])
def test_dead_channels_with_a_huge_bias(activation):
    scales, bias = np.float32([2e-8, 3e-9, 1e-12, 0.01]), np.int32([2**30, -(2**30), 12345, 0])
    sums = np.arange(-16000, 16000, dtype=np.int32).reshape(1, 200, 160, 1) + bias
    steps = rescale(sums, quantize_multipliers(scales)) - 5
    expected = steps.clip(-5 if activation == "RELU" else -128, 127).astype(np.int8)
    content = write_tflite(scaled_sums(scales, bias, -5, activation))
    assert_gives(content, [[every_sum()]], [[expected]])


@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("is_round", [False, True])
@seeded
def test_every_pair_of_bytes(kind, dtype, is_round, rng):
    values = np.arange(256, dtype=np.uint8).view(dtype)
    exponents = rng.integers(-7, -4, 3) if is_round else rng.uniform(-7, -4, 3)
    first, second, target = (Quantization.of(2.0**e, rng.choice(values)) for e in exponents)
    builder = Builder()
    a, b = builder.input("a", (256, 1), dtype, first), builder.input("b", (1, 256), dtype, second)
    module = builder.module(builder.op(kind, a, b, quantization=target))
    assert_conforms(module, [values[:, None], values[None]])
