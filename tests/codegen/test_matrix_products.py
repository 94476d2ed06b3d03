"""The generated matrix products and transposed convolutions, at sizes that fill their tiles."""

import numpy as np
import pytest

from interp import Builder, Quantization
from tests.conformance.harness import (
    assert_conforms,
    is_native,
    random_array,
    random_inputs,
    random_quantization,
)
from tests.conformance.layers import activation_option, add_input, add_layer, window_options
from tests.conformance.single import EDGE_SIZES, build, conforms, random_operand, seeded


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


def assert_conforms_when_fed(rng, module, position):
    """With one of the constants as an input of the model."""
    tensor = module.main.operations[0].inputs[position]
    feed, tensor.data = [*random_inputs(rng, module), tensor.data], None
    module.main.inputs.append(tensor)
    assert is_native(module)
    assert_conforms(module, feed)


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize(
    ("kind", "weights", "position"),
    [
        ("CONV_2D", (7, 3, 2, 5), 1),
        ("DEPTHWISE_CONV_2D", (1, 3, 2, 5), 2),
        ("DEPTHWISE_CONV_2D", (1, 2, 3, 15), 1),
        ("FULLY_CONNECTED", (7, 40), 2),
        ("FULLY_CONNECTED", (7, 360), 1),
    ],
)
def test_a_layer_whose_weights_or_bias_are_an_input(kind, weights, position, arithmetic):
    rng, builder = np.random.default_rng([*weights, *arithmetic.encode()]), Builder()
    x = add_input(builder, rng, (2, 9, 8, 5), arithmetic)
    options = window_options(rng) if "CONV" in kind else activation_option(rng)
    module = builder.module(add_layer(builder, rng, kind, x, weights, arithmetic, **options))
    assert_conforms_when_fed(rng, module, position)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(("taps", "stride"), [((3, 4), 2), ((2, 2), 3), ((3, 1), 1)])
def test_a_transposed_convolution_whose_weights_are_an_input(dtype, taps, stride):
    rng = np.random.default_rng(0)
    x, weights = (random_operand(rng, shape, dtype) for shape in ((2, 4, 5, 3), (6, *taps, 3)))
    weights = weights._replace(quantization=x.quantization and Quantization.of(0.002))
    shape, strides = [2, 4 * stride, 5 * stride, 6], {"stride_h": stride, "stride_w": stride}
    module, feed = build(
        "TRANSPOSE_CONV", shape, weights, x, quantization=x.quantization, **strides
    )
    assert is_native(module)
    assert_conforms(module, feed)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(
    ("x", "y", "adj_y"), [((3, 2, 77), (3, 9, 77), True), ((2, 9, 64), (64, 1), False)]
)
def test_few_rows_or_columns(dtype, x, y, adj_y):
    rng = np.random.default_rng(0)
    operands, target = (
        (random_operand(rng, s, dtype) for s in (x, y)),
        random_quantization(rng, np.dtype(dtype), 30),
    )
    conforms("BATCH_MATMUL", *operands, adj_y=adj_y, quantization=target)


@pytest.mark.parametrize("adj_x", [False, True])
@pytest.mark.parametrize(("x", "weights"), [((3,), (3,)), ((2, 1), (3,)), ((4,), (2, 1))])
def test_a_stack_of_constant_matrices(adj_x, x, weights):
    rng = np.random.default_rng(0)
    operands = (
        random_operand(rng, (*x, 6, 6), "float32"),
        random_array(rng, (*weights, 6, 5), "float32"),
    )
    module, feed = build("BATCH_MATMUL", *operands, adj_x=adj_x)
    assert is_native(module)
    assert_conforms(module, feed)
