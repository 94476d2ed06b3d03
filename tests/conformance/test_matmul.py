import numpy as np
import pytest

from interp import Quantization
from interp.ir import Tensor
from tests.conformance.declared import declared, single
from tests.conformance.harness import (
    assert_conforms,
    random_array,
    random_inputs,
    random_quantization,
)
from tests.conformance.single import (
    conforms,
    dtypes,
    fed,
    gives,
    random_operand,
    refused,
    seeded,
    zeros,
)

SHUFFLED = {"weights_format": "SHUFFLED4x16INT8"}
BATCHES = [
    ((), ()),
    ((3,), ()),
    ((), (2,)),
    ((2, 1), (3,)),
    ((2, 3), (2, 1)),
    ((1, 2, 2), (2, 1, 2)),
]


def matrix_shapes(rng, batches=BATCHES):
    """Two shapes that multiply, and the options that say which of them are transposed."""
    rows, depth, columns = rng.choice([1, 2, 5, 16, 17], 3).tolist()
    adj_x, adj_y = map(bool, rng.integers(2, size=2))
    left, right = batches[rng.integers(len(batches))]
    left += (depth, rows) if adj_x else (rows, depth)
    right += (columns, depth) if adj_y else (depth, columns)
    return left, right, {"adj_x": adj_x, "adj_y": adj_y}


@dtypes("float32,float32 int8,int8 int16,int16 int16,int8")
@seeded
def test_batch_matmul(dtype, rng):
    *shapes, options = matrix_shapes(rng)
    x, weights = (random_operand(rng, *each) for each in zip(shapes, dtype.split(",")))
    if dtype == "int16,int8":
        weights = weights._replace(quantization=Quantization.of(weights.quantization.scale))
    target = random_quantization(rng, x.value.dtype, 16)
    conforms("BATCH_MATMUL", x, weights, quantization=target, **options)


@seeded
def test_batch_matmul_into_int32_takes_the_stored_values(rng):
    *shapes, options = matrix_shapes(rng)
    operands = (random_operand(rng, shape, "int8") for shape in shapes)
    conforms("BATCH_MATMUL", *operands, dtype=np.int32, **options)


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("per_channel", [False, True])
@seeded
def test_hybrid_batch_matmul(asymmetric, per_channel, rng):
    # LiteRT mixes up the rows' scales when x has more than one batch axis.
    left, right, options = matrix_shapes(rng, BATCHES[:4])
    axis = len(right) - (2 if options["adj_y"] else 1)
    scales = Quantization.of(rng.uniform(0.01, 0.02, right[axis] if per_channel else 1), 0, axis)
    x, weights = random_operand(rng, left, "float32"), random_array(rng, right, np.int8)
    options["asymmetric_quantize_inputs"] = asymmetric
    conforms("BATCH_MATMUL", x, fed(weights, quantization=scales), **options)


@pytest.mark.parametrize("scale", [-1.0, np.nan, np.inf])
def test_a_bias_with_a_damaged_scale_is_refused(scale):
    unit = Quantization.of(1.0)
    x, weights = (zeros(2, 3, dtype=np.int8, quantization=unit) for _ in range(2))
    bias = zeros(2, dtype=np.int32, quantization=Quantization.of(scale))
    refused("bias.*a positive scale", "FULLY_CONNECTED", x, weights, bias)


def test_each_row_of_a_hybrid_product_has_its_own_scale():
    rng = np.random.default_rng(0)
    steps, weights = rng.integers(-127, 128, (2, 2, 3, 4, 4))
    steps[..., 0] = 127
    x = steps * 2.0 ** rng.integers(-4, 4, (2, 3, 4, 1))
    operands = fed(x, np.float32), fed(weights, np.int8, Quantization.of(1))
    gives((x @ weights).astype(np.float32), "BATCH_MATMUL", *operands)


@dtypes("float32 int8 uint8")
@seeded
def test_fully_connected_with_computed_weights(dtype, rng):
    x, weights = (random_operand(rng, (rows, 9), dtype) for rows in (3, 17))
    conforms(
        "FULLY_CONNECTED", x, weights, quantization=random_quantization(rng, x.value.dtype, 16)
    )


@seeded
def test_fully_connected_from_uint8_to_int16(rng):
    x, weights = (random_operand(rng, (rows, 9), "uint8") for rows in (3, 17))
    bias_scale = Quantization.of(x.quantization.scale * weights.quantization.scale)
    bias, target = fed(random_array(rng, 17, np.int32), None, bias_scale), Quantization.of(2**-11)
    conforms("FULLY_CONNECTED", x, weights, bias, dtype=np.int16, quantization=target)


@seeded
def test_fully_connected_with_int16_weights(rng):
    x, weights = (random_operand(rng, (rows, 9), "int16") for rows in (3, 17))
    conforms("FULLY_CONNECTED", x, weights, quantization=Quantization.of(2**-11))


@pytest.mark.parametrize("rows", [1, 4])
def test_fully_connected_with_shuffled_weights(rows):
    rng, grid = np.random.default_rng(0), Quantization.of(2**-7, 128)
    x, workspace = (declared((rows, 32), np.uint8, grid) for _ in range(2))
    weights = Tensor.constant("", random_array(rng, (8, 32), np.uint8), grid)
    bias = Tensor.constant("", random_array(rng, 8, np.int32), Quantization.of(2**-14))
    outputs = declared((rows, 8), np.int16, Quantization.of(3e-4)), workspace
    module = single("FULLY_CONNECTED", [x, weights, bias], outputs, **SHUFFLED)
    module.main.outputs.pop()
    assert_conforms(module, random_inputs(rng, module))
    refused("a second output", "FULLY_CONNECTED", zeros(1, 32), zeros(8, 32), **SHUFFLED)
    refused("only shuffled weights", "FULLY_CONNECTED", zeros(1, 32), zeros(8, 32), outputs=2)


def test_an_int16_product_has_a_scale_for_each_column():
    """LiteRT reads the scale of such weights as 0, and gives only zeros."""
    rng, scales = np.random.default_rng(0), np.array([0.25, 1, 2])
    x, weights = 4 * rng.integers(-9, 9, (2, 5)), rng.integers(-99, 99, (5, 3))
    constant = Tensor.constant("", weights.astype(np.int8), Quantization.of(scales, 0, axis=1))
    expected = (x @ weights * scales).astype(np.int16)
    gives(expected, "BATCH_MATMUL", fed(x, np.int16, Quantization.of(1)), constant)


def test_an_int16_product_wraps_at_32_bits_as_the_reference_does():
    rng = np.random.default_rng(0)
    x, weights = (
        fed(random_array(rng, (16, 16), np.int16), None, Quantization.of(3)) for _ in "xw"
    )
    conforms("BATCH_MATMUL", x, weights)


def test_sums_beyond_a_float32_mantissa_stay_exact():
    x, weights = np.full((2, 1, 2001), 127, np.int8)
    expected = np.array([[2001 * 127 * 127]], np.int32)
    gives(expected, "BATCH_MATMUL", fed(x), weights, adj_y=True)


def test_empty_operands():
    bias = np.float32([1, 2])
    gives(np.zeros((0, 2), np.float32), "FULLY_CONNECTED", zeros(0, 3), zeros(2, 3), bias)
    gives(bias[None], "FULLY_CONNECTED", zeros(1, 0), zeros(2, 0), bias)
    gives(np.zeros((2, 3), np.float32), "BATCH_MATMUL", zeros(2, 0), zeros(0, 3))


def test_refusals():
    refused("cannot multiply 2x3 by 4x2", "BATCH_MATMUL", zeros(2, 3), zeros(4, 2))
    refused("broadcast", "BATCH_MATMUL", zeros(2, 1, 1), zeros(3, 1, 1))
    refused("rank 2 or more", "BATCH_MATMUL", zeros(3), zeros(3, 1))
    refused("a last axis of 6", "FULLY_CONNECTED", zeros(2, 3), zeros(1, 6), keep_num_dims=True)


@pytest.mark.parametrize(
    ("quantization", "message"),
    [
        (None, "a scale and zero point"),
        (Quantization.of([1, 2, 3]), "one scale, or 2 along axis 0"),
        (Quantization.of([1, 2], axis=1), "one scale, or 2 along axis 0"),
        (Quantization.of([1, 2], [0, 1]), "zero points differ"),
        (Quantization.of(1, 5), "a zero point of 0 with float input"),
    ],
)
def test_unsuitable_weight_quantization_is_refused(quantization, message):
    weights = zeros(2, 2, dtype=np.int8, quantization=quantization)
    refused(message, "FULLY_CONNECTED", zeros(1, 2), weights)
