import numpy as np
import pytest

from interp.ir import Tensor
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

PADDABLE = "float32 int8 uint8 int16 int32 int64"


def with_value(rng, dtype):
    """An input, and a value of the same quantisation that is either constant or fed."""
    x = random_operand(rng, random_shape(rng), dtype)
    value = fed(random_operand(rng, (), dtype).value, None, x.quantization)
    return x, value if rng.random() < 0.5 else Tensor.constant("value", *value)


@dtypes(f"{PADDABLE} bool")
@seeded
def test_pad(dtype, rng):
    x, value = with_value(rng, dtype)
    paddings = rng.integers(0, 3, (x.value.ndim, 2), rng.choice([np.int32, np.int64]))
    conforms("PAD", x, paddings)
    conforms("PADV2", x, paddings, value)


def test_pad_of_nothing():
    gives(np.full((2, 3), 7, np.float32), "PADV2", zeros(0, 3), [[1, 1], [0, 0]], 7.0)


@dtypes(PADDABLE)
@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
@seeded
def test_mirror_pad(dtype, mode, rng):
    shape = random_shape(rng)
    paddings = rng.integers(0, np.array(shape) + (mode == "SYMMETRIC"), (2, len(shape))).T
    conforms("MIRROR_PAD", random_operand(rng, shape, dtype), paddings, mode=mode)


@dtypes("float32 int8 int64")
@seeded
def test_dilate(dtype, rng):
    x, value = with_value(rng, dtype)
    conforms("DILATE", x, rng.integers(1, 4, x.value.ndim, np.int32), value)


@dtypes("float32 int8 int64")
@seeded
def test_stablehlo_pad(dtype, rng):
    x, value = with_value(rng, dtype)
    low, high, interior = (rng.integers(0, 3, x.value.ndim).tolist() for _ in range(3))
    conforms(
        "STABLEHLO_PAD",
        x,
        value,
        edge_padding_low=low,
        edge_padding_high=high,
        interior_padding=interior,
    )


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(-1, 1, [9, 2, 9, 3, 9]), (-2, -1, [2, 9]), (1, -4, [9, 1]), (-6, 3, [9, 9]), (3, -7, [9])],
)
def test_negative_stablehlo_padding_crops(low, high, expected):
    options = {"edge_padding_low": [low], "edge_padding_high": [high], "interior_padding": [1]}
    gives(np.int32(expected), "STABLEHLO_PAD", fed([1, 2, 3], np.int32), 9, **options)


def test_refusals():
    refused("expected shape", "PAD", zeros(2, 2), [[1, 1]])
    refused("no negative amount", "PAD", zeros(2), [[-1, 1]])
    refused("one value", "PADV2", zeros(2), [[1, 1]], [1.0, 2.0])
    refused("found int32", "PADV2", zeros(2), [[1, 1]], 1)
    refused("too small to mirror", "MIRROR_PAD", zeros(2), [[2, 0]], mode="REFLECT")
    refused("positive steps", "DILATE", zeros(2), [0], 0.0)
    refused("do not suit rank 1", "STABLEHLO_PAD", zeros(2), 0.0)
