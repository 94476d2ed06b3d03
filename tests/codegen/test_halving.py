"""Weights that are kept at half their width, in layers that wait for memory."""

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.codegen.host import host_features
from interp.codegen.kernels.layers.tile import Halving
from interp.codegen.target import TARGETS
from tests.codegen.test_graphs import calls_of
from tests.conformance.harness import assert_conforms, random_inputs

pytestmark = pytest.mark.skipif(
    not TARGETS["avx2"].features <= host_features(), reason="it names an x86 target"
)
SHAPES = [((1, 1, 1, 1031), (301, 1, 1, 1031)), ((2, 5, 5, 131), (259, 3, 3, 131))]


def halving_of(monkeypatch, builder, y):
    module = builder.module(y)
    assert_conforms(module, random_inputs(np.random.default_rng(0), module))
    monkeypatch.setenv("INTERP_TARGET", "avx2")
    model = interp.load(module, threads=1)
    [halving] = {call.launch.kernel.halving for call in calls_of(model)}
    return halving


@pytest.mark.parametrize(("shape", "filters"), SHAPES)
@pytest.mark.parametrize("zero_point", [0, 128, 201])
def test_nine_bit_weights(monkeypatch, shape, filters, zero_point):
    builder, rng = Builder(), np.random.default_rng(zero_point)
    x = builder.input("x", shape, np.uint8, Quantization.of(1.0, 128))
    weights = builder.constant(
        rng.integers(0, 256, filters, np.uint8), Quantization.of(1.0, zero_point)
    )
    bias = builder.constant(np.zeros(filters[0], np.int32), Quantization.of(1.0))
    result = Quantization.of(4096.0, 128)
    y = builder.op("CONV_2D", x, weights, bias, quantization=result, stride_h=2, stride_w=2)
    assert halving_of(monkeypatch, builder, y) == Halving(np.dtype(np.int8), 128 - zero_point)


@pytest.mark.parametrize(("shape", "filters"), SHAPES)
@pytest.mark.parametrize("last", [2.0**-24, 1 + 2.0**-11])
def test_floats_only_if_float16_holds_them_all(monkeypatch, shape, filters, last):
    builder, rng = Builder(), np.random.default_rng(0)
    weights = (rng.standard_normal(filters) / 30).astype(np.float16).astype(np.float32)
    weights.flat[-1] = last
    x, bias = builder.input("x", shape), np.zeros(filters[0], np.float32)
    y = builder.op("CONV_2D", x, weights, bias, stride_h=2, stride_w=2)
    expected = Halving(np.dtype(np.float16)) if last < 1 else None
    assert halving_of(monkeypatch, builder, y) == expected
