import numpy as np
import pytest

from interp import Builder
from tests.conformance.harness import assert_conforms, random_array, random_inputs
from tests.conformance.layers import (
    ARITHMETICS,
    activation_option,
    add_input,
    add_layer,
    image_size,
    window_options,
)
from tests.conformance.single import EDGE_SIZES, conforms, random_operand, refused, seeded, zeros

arithmetics = pytest.mark.parametrize("arithmetic", [*ARITHMETICS, "int16"])
CHANNELS = [*EDGE_SIZES, 4, 12, 24, 40, 48, 80]


def check(rng, kind, shape, weights_shape, arithmetic, **options):
    builder = Builder()
    x = add_input(builder, rng, shape, arithmetic)
    module = builder.module(add_layer(builder, rng, kind, x, weights_shape, arithmetic, **options))
    assert_conforms(module, random_inputs(rng, module))


@arithmetics
@seeded
def test_convolution(arithmetic, rng):
    window, options = rng.choice([1, 2, 3, 3, 5], 2).tolist(), window_options(rng)
    inputs, outputs = rng.choice(CHANNELS, 2).tolist()
    shape = (int(rng.integers(1, 3)), *image_size(rng, window, options), inputs)
    per_channel = bool(rng.integers(2))
    check(
        rng,
        "CONV_2D",
        shape,
        (outputs, *window, inputs),
        arithmetic,
        per_channel=per_channel,
        **options,
    )


@arithmetics
@seeded
def test_pointwise_convolution(arithmetic, rng):
    options, (inputs, outputs) = window_options(rng), rng.choice(CHANNELS, 2).tolist()
    shape = (int(rng.integers(1, 3)), *image_size(rng, (1, 1), options), inputs)
    check(rng, "CONV_2D", shape, (outputs, 1, 1, inputs), arithmetic, **options)


@arithmetics
@seeded
def test_convolution_that_suits_winograd(arithmetic, rng):
    inputs, outputs = rng.choice([16, 24, 33, 40], 2).tolist()
    shape, taps = (2, *rng.integers(8, 20, 2).tolist(), inputs), int(rng.choice([3, 3, 5]))
    options = {"padding": str(rng.choice(["SAME", "VALID"])), **activation_option(rng)}
    check(rng, "CONV_2D", shape, (outputs, taps, taps, inputs), arithmetic, **options)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@seeded
def test_grouped_convolution(arithmetic, rng):
    window, options = rng.choice([1, 3], 2).tolist(), window_options(rng)
    groups, (inputs, outputs) = int(rng.integers(2, 4)), rng.choice([1, 2, 3, 8, 17], 2).tolist()
    shape = (2, *image_size(rng, window, options), groups * inputs)
    check(rng, "CONV_2D", shape, (groups * outputs, *window, inputs), arithmetic, **options)


@arithmetics
@pytest.mark.parametrize("multiplied", [False, True])
@seeded
def test_depthwise_convolution(arithmetic, multiplied, rng):
    window, options = rng.choice([1, 2, 3, 3, 3, 5], 2).tolist(), window_options(rng)
    channels = int(rng.choice([1, 2, 5] if multiplied else CHANNELS))
    multiplier = int(rng.choice([2, 3, 8])) if multiplied else 1
    shape = (int(rng.integers(1, 3)), *image_size(rng, window, options), channels)
    weights_shape = (1, *window, max(2, channels * multiplier))
    check(rng, "DEPTHWISE_CONV_2D", shape, weights_shape, arithmetic, **options)


@arithmetics
@seeded
def test_fully_connected(arithmetic, rng):
    depth, outputs, rows = rng.choice(CHANNELS, 3).tolist()
    options = {
        "keep_num_dims": bool(rng.integers(2)),
        "asymmetric_quantize_inputs": bool(rng.integers(2)),
        "per_channel": bool(rng.integers(2)),
        **activation_option(rng),
    }
    shape = (1, int(rng.choice([1, rows])), depth)
    check(rng, "FULLY_CONNECTED", shape, (outputs, depth), arithmetic, **options)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_dynamic_batch(arithmetic):
    rng, builder = np.random.default_rng(0), Builder()
    x = add_input(builder, rng, (None, 5, 4, 3), arithmetic)
    y = add_layer(builder, rng, "CONV_2D", x, (8, 3, 3, 3), arithmetic)
    branches = [
        add_layer(builder, rng, "DEPTHWISE_CONV_2D", x, (1, 3, 3, 3), arithmetic),
        add_layer(builder, rng, "CONV_2D", x, (20, 1, 1, 3), arithmetic),
        add_layer(builder, rng, "FULLY_CONNECTED", x, (20, 60), arithmetic),
    ]
    feeds = [[random_array(rng, (batch, 5, 4, 3), x.dtype)] for batch in (1, 3, 29)]
    assert_conforms(builder.module(y, *branches), *feeds)


def test_malformed_operands_are_refused():
    x, weights, bias = (
        zeros(1, 4, 4, 6),
        np.zeros((2, 3, 3, 6), np.float32),
        np.zeros(2, np.float32),
    )
    refused("strides must be positive", "CONV_2D", x, weights, bias, stride_w=0)
    refused("too much padding", "CONV_2D", x, weights, bias, dilation_h_factor=2**31 - 1)
    refused("expected 2 elements", "CONV_2D", x, weights, np.zeros(3, np.float32))
    refused("a multiple of the weights' 4 channels", "CONV_2D", x, weights[..., :4], bias)
    refused("expected rank 4", "DEPTHWISE_CONV_2D", zeros(4, 6), weights, bias)
    refused("rows of 5 elements", "FULLY_CONNECTED", x, np.zeros((2, 5), np.float32), bias)


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@seeded
def test_transposed_convolution_into_any_size_that_fits(padding, rng):
    size, taps, stride = rng.integers(1, 5, (3, 2))
    grown = (size - 1) * stride + (taps if padding == "VALID" else 1) + rng.integers(stride)
    x, weights = (
        random_operand(rng, (2, *size, 5), "float32"),
        random_array(rng, (3, *taps, 5), "f4"),
    )
    options = dict(zip(("stride_h", "stride_w"), stride.tolist()), padding=padding)
    conforms("TRANSPOSE_CONV", [2, *grown.tolist(), 3], weights, x, **options)


def test_a_transposed_convolution_refuses_an_output_that_does_not_fit():
    x, weights = zeros(1, 2, 2, 1), np.zeros((3, 1, 1, 1), np.float32)
    refused(r"expected shape \(1, 5, 2, 1\)", "TRANSPOSE_CONV", [1, 5, 2, 3], weights, x)
    refused("an image with 3 channels", "TRANSPOSE_CONV", [1, 2, 2, 4], weights, x)
