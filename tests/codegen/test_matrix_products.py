"""The generated matrix products and transposed convolutions, at sizes that fill their tiles."""

import numpy as np
import pytest

from interp import Builder
from tests.conformance.harness import assert_conforms, is_native, random_inputs, random_quantization
from tests.conformance.layers import activation_option, add_input, add_layer, window_options
from tests.conformance.single import EDGE_SIZES, conforms, random_operand, seeded


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16"])
@pytest.mark.parametrize("adj_x", [False, True])
@pytest.mark.parametrize("adj_y", [False, True])
@seeded
def test_two_computed_matrices(dtype, adj_x, adj_y, rng):
    rows, depth, columns = rng.choice(EDGE_SIZES, 3).tolist()
    left = random_operand(rng, (2, 1, *(rows, depth)[:: -1 if adj_x else 1]), dtype)
    right = random_operand(rng, (3, *(depth, columns)[:: -1 if adj_y else 1]), dtype)
    target = random_quantization(rng, np.dtype(dtype), 4 * np.sqrt(depth))
    conforms("BATCH_MATMUL", left, right, adj_x=adj_x, adj_y=adj_y, quantization=target)


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8"])
@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@seeded
def test_transposed_convolution(arithmetic, padding, rng):
    size, window, stride = rng.integers(1, 9, 2), rng.integers(1, 6, 2), rng.integers(1, 4, 2)
    inputs, outputs = rng.choice([1, 3, 8, 17, 32], 2).tolist()
    grown = size * stride if padding == "SAME" else (size - 1) * stride + window
    builder = Builder()
    x = add_input(builder, rng, (2, *size.tolist(), inputs), arithmetic)
    options = {"padding": padding, "stride_h": int(stride[0]), "stride_w": int(stride[1])}
    like = Builder()
    add_layer(
        like,
        rng,
        "CONV_2D",
        like.input("x", x.shape, x.dtype, x.quantization),
        (outputs, *window, inputs),
        arithmetic,
    )
    [layer] = like.graph().operations
    _, weights, bias = layer.inputs
    shape, target = [2, *grown.tolist(), outputs], layer.outputs[0].quantization
    module = builder.module(
        builder.op("TRANSPOSE_CONV", shape, weights, x, bias, quantization=target, **options)
    )
    assert_conforms(module, random_inputs(rng, module))


@pytest.mark.parametrize("dtype", ["float32", "int8", "int16", "int64"])
@seeded
def test_transposes_in_blocks(dtype, rng):
    for _ in range(3):
        shape = (2, *rng.choice(EDGE_SIZES, 2).tolist())
        conforms("TRANSPOSE", random_operand(rng, shape, dtype), rng.permutation(3).tolist())


@pytest.mark.parametrize("kind", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
@pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("seed", range(2))
def test_a_layer_whose_weights_are_an_input(kind, arithmetic, seed):
    rng, builder = np.random.default_rng(seed), Builder()
    x = add_input(builder, rng, (2, 9, 8, 5), arithmetic)
    shapes = {
        "CONV_2D": (7, 3, 2, 5),
        "DEPTHWISE_CONV_2D": (1, 3, 2, 5),
        "FULLY_CONNECTED": (7, 40),
    }
    options = window_options(rng) if "CONV" in kind else activation_option(rng)
    module = builder.module(add_layer(builder, rng, kind, x, shapes[kind], arithmetic, **options))
    weights = module.main.operations[0].inputs[1]
    feed, weights.data = [*random_inputs(rng, module), weights.data], None
    module.main.inputs.append(weights)
    assert is_native(module)
    assert_conforms(module, feed)
