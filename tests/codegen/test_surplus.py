"""Capped weights, at the inputs that would make x86's byte products saturate."""

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.codegen.host import host_features
from interp.codegen.kernels.layers.products import Product
from interp.codegen.target import TARGETS
from tests.codegen.test_graphs import calls_of
from tests.conformance import harness
from tests.conformance.harness import assert_conforms, random_array
from tests.conformance.single import seeded

RUNNABLE = [name for name in ("avx2", "avx512") if TARGETS[name].features <= host_features()]


@pytest.mark.parametrize("target", RUNNABLE)
@pytest.mark.parametrize(
    ("shape", "filters", "options"),
    [
        ((1, 1, 1, 200), (70, 1, 1, 200), {}),
        ((2, 5, 7, 67), (37, 1, 1, 67), {}),
        ((1, 9, 9, 24), (3, 3, 3, 24), {"stride_h": 2, "stride_w": 2}),
        ((1, 9, 9, 32), (20, 2, 3, 32), {"dilation_h_factor": 2, "dilation_w_factor": 2}),
    ],
)
@seeded
def test_a_few_large_weights(target, shape, filters, options, rng):
    zero_point = int(rng.choice([30, 128, 225]))
    weights = (zero_point + rng.integers(-25, 25, filters)).astype(np.uint8)
    for start in rng.integers(0, weights.size - 4, 4):
        weights.flat[start : start + 4] = rng.choice([0, 255])
    builder = Builder()
    x = builder.input("x", shape, np.uint8, Quantization.of(1.0, 250))
    operands = [
        builder.constant(weights, Quantization.of(1.0, zero_point)),
        builder.constant(np.zeros(filters[0], np.int32), Quantization.of(1.0)),
    ]
    y = builder.op("CONV_2D", x, *operands, quantization=Quantization.of(64.0, 128), **options)
    module, bright = builder.module(y), 255 - random_array(rng, shape, np.uint8) % 16
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "TESTED_TARGETS", [target])
        assert_conforms(module, [bright])
        patch.setenv("INTERP_TARGET", target)
        [call] = calls_of(interp.load(module, threads=1))
    assert call.launch.kernel.product is Product.CAPPED_QUADS
