import numpy as np
import pytest

from interp import Quantization
from tests.conformance.layers import assert_matches
from tests.conformance.single import (
    build,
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

UNIT_GRIDS = {"int8": Quantization.of(1 / 128, 0), "uint8": Quantization.of(1 / 128, 128)}
RESPONSE = "LOCAL_RESPONSE_NORMALIZATION"


@dtypes("float32 int8 uint8")
@seeded
def test_l2_normalization(dtype, rng):
    x = random_operand(rng, (30, *random_shape(rng, 2)), dtype)
    conforms("L2_NORMALIZATION", x, quantization=UNIT_GRIDS.get(dtype))


@dtypes("float32 int8 uint8")
def test_l2_normalization_of_tiny_rows(dtype):
    x = fed([[0, 0], [0, 1], [1, 1], [2, 1]], dtype, Quantization.of(1) if "int" in dtype else None)
    conforms("L2_NORMALIZATION", x, quantization=UNIT_GRIDS.get(dtype))


@pytest.mark.parametrize("radius", [0, 2, 100])
@seeded
def test_local_response_normalization(radius, rng):
    bias, alpha, beta = rng.uniform(0.1, 2, 3).tolist()
    x = random_operand(rng, random_shape(rng, 4), "float32")
    # The reference kernel leaves the last channel out of each window.
    model = build(RESPONSE, x, radius=radius, bias=bias, alpha=alpha, beta=beta)
    assert_matches("BUILTIN_WITHOUT_DEFAULT_DELEGATES", *model)


@pytest.mark.parametrize("kind", ["L2_NORMALIZATION", RESPONSE, "LOG_SOFTMAX"])
def test_empty_rows(kind):
    gives(np.zeros((1, 2, 2, 0), np.float32), kind, zeros(1, 2, 2, 0))


def test_refusals():
    refused("rank 1 or more", "L2_NORMALIZATION", zeros())
    refused("activation 'RELU'", "L2_NORMALIZATION", zeros(2), fused_activation_function="RELU")
    refused("scale 0.0078125", "L2_NORMALIZATION", fed([1], np.int8, Quantization.of(1)))
    refused("radius must not be negative", RESPONSE, zeros(1, 1, 1, 2), radius=-1)
