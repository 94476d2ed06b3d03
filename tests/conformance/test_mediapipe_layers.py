"""LiteRT's reference kernels lack these operators, and its XNNPACK delegate has them."""

import struct

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.ir import Operation, Tensor
from tests.conformance.harness import assert_gives, random_array, random_inputs
from tests.conformance.layers import assert_matches
from tests.conformance.single import seeded

SAME, VALID = 1, 2


def append(builder, name, inputs, fields, count=1, shape=()):
    outputs = [Tensor(f"{name}{i}", np.dtype(np.float32), shape) for i in range(count)]
    data = struct.pack(f"<{len(fields)}i", *fields)
    return builder.append(Operation(f"CUSTOM:{name}", inputs, outputs, custom_data=data))


def pool_fields(height, width, padding=SAME):
    return padding, width, height, width, height, 0, 0, 0, 0, 0


def assert_matches_xnnpack(module, rng):
    assert_matches("BUILTIN", module, random_inputs(rng, module))


@pytest.mark.parametrize("padding", [SAME, VALID])
@seeded
def test_transposed_convolution(padding, rng):
    size, stride = rng.integers(1, 6, 2), rng.integers(1, 3, 2)
    taps, builder = stride + rng.integers(0, 3, 2), interp.Builder()
    grown = (size - 1) * stride + (taps if padding == VALID else rng.integers(1, stride + 1))
    x = builder.input("x", (1, *size.tolist(), 5))
    constants = [builder.constant(random_array(rng, n, "float32")) for n in [(3, *taps, 5), 3]]
    fields, shape = (padding, *stride[::-1]), (1, *grown.tolist(), 3)
    [y] = append(builder, "Convolution2DTransposeBias", [x, *constants], fields, shape=shape)
    assert y.shape == shape
    assert_matches_xnnpack(builder.module(y), rng)


@seeded
def test_pooling_then_unpooling(rng):
    (height, width), builder = rng.integers(2, 4, 2).tolist(), interp.Builder()
    x, fields = builder.input("x", (1, 3 * height, 2 * width, 5)), pool_fields(height, width)
    pooled = append(builder, "MaxPoolingWithArgmax2D", [x], fields, count=2)
    unpooled = append(builder, "MaxUnpooling2D", pooled, pool_fields(height, width, VALID))
    assert_matches_xnnpack(builder.module(*unpooled), rng)


def test_the_first_of_equal_maxima_is_named_and_padding_never_is():
    builder, x = interp.Builder(), np.float32([[-3, -1, -7], [-1, -2, -5]]).reshape(1, 2, 3, 1)
    pooled = append(
        builder, "MaxPoolingWithArgmax2D", [builder.input("x", x.shape)], pool_fields(2, 2), 2
    )
    expected = np.float32([[-1, -5], [1.1, 2.1]]).reshape(2, 1, 1, 2, 1)
    assert_gives(write_tflite(builder.module(*pooled)), [[x]], [expected])


@pytest.mark.parametrize("tap", [-1, 4, np.nan])
def test_unpooling_checks_its_indices(tap):
    builder, x = interp.Builder(), np.full((1, 1, 1, 1), tap, np.float32)
    outputs = append(
        builder, "MaxUnpooling2D", [builder.input("x", x.shape)] * 2, pool_fields(2, 2)
    )
    with pytest.raises(interp.Error, match="out of range"):
        interp.load(write_tflite(builder.module(*outputs))).run(x)


@pytest.mark.parametrize(
    ("fields", "message"),
    [((1, 2), "24 bytes"), (pool_fields(2, 2, 0), "padding"), (pool_fields(0, 2), "positive")],
)
def test_bad_options_are_refused(fields, message):
    builder = interp.Builder()
    with pytest.raises(interp.ModelError, match=message):
        append(builder, "MaxPoolingWithArgmax2D", [builder.input("x", (1, 2, 2, 1))], fields, 2)


@pytest.mark.parametrize("side", [3, 7])
def test_pooling_keeps_the_first_nan_and_names_no_padding(side):
    builder, x = interp.Builder(), np.float32([[-np.inf, np.nan], [-np.inf, np.nan]])[None, None]
    fields = (SAME, 2, 1, side, side, 0)
    pooled = append(builder, "MaxPoolingWithArgmax2D", [builder.input("x", x.shape)], fields, 2)
    first = np.full((1, 1, 1, 2), side // 2 * side + (side - 2) // 2 + 0.1, np.float32)
    assert_gives(write_tflite(builder.module(*pooled)), [[x]], [[x[:, :, :1], first]])
