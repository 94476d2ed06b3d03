"""Fully connected layers whose weights stay narrow."""

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.codegen.kernels.layers.narrow import NarrowProduct
from tests.codegen.test_graphs import calls_of
from tests.conformance.harness import (
    assert_conforms,
    assert_gives,
    random_array,
    random_inputs,
    random_quantization,
)


def layer(rng, rows, dtype, values, quantization, bits):
    builder, (channels, depth) = Builder(), values.shape
    x = builder.input("x", (rows, depth), dtype, random_quantization(rng, np.dtype(dtype)))
    weights = builder.constant(values, quantization)
    weights.bits = bits
    bias = [random_array(rng, channels, np.float32)] if dtype == "float32" else []
    y = builder.op(
        "FULLY_CONNECTED", x, weights, *bias, quantization=random_quantization(rng, x.dtype)
    )
    module = builder.module(builder.op("RELU", y, quantization=y.quantization))
    assert any(isinstance(c.launch.kernel, NarrowProduct) for c in calls_of(interp.load(module)))
    return module


@pytest.mark.parametrize(
    ("rows", "channels", "block", "bits", "zero"),
    [(1, 130, 32, 4, 0), (7, 5, 12, 4, 0), (2, 64, 512, 4, 3), (4, 17, 256, 8, 0)],
)
def test_blocks(rows, channels, block, bits, zero):
    rng, limit = np.random.default_rng(0), 1 << (bits - 1)
    scales = rng.uniform(0.01, 0.1, (channels, 3)).astype("f2" if rows < 3 else "f4").astype("f4")
    blocks = Quantization(scales, np.full(scales.shape, zero), axis=1, block_size=block)
    values = rng.integers(-limit, limit, (channels, 3 * block), np.int8)
    values[:2] = [[-limit], [limit - 1]]
    module = layer(rng, rows, "float32", values, blocks, bits if bits < 8 else None)
    feeds = [random_inputs(rng, module), [np.ones((rows, 3 * block), np.float32)]]
    reference = interp.load(module, backend="reference")
    assert_gives(module, feeds, [list(reference.run(*feed).values()) for feed in feeds])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(("rows", "channels", "depth"), [(1, 70, 512), (2, 129, 260)])
def test_nibbles_with_a_scale_for_each_channel(dtype, rows, channels, depth):
    rng = np.random.default_rng(0)
    values = rng.integers(-7, 8, (channels, depth), np.int8)
    module = layer(rng, rows, dtype, values, Quantization.of(rng.uniform(1, 9, channels) / 999), 4)
    assert_conforms(module, random_inputs(rng, module), tolerance=2**-22)
