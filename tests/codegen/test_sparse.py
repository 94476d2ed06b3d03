import numpy as np

import interp
from interp.codegen.kernels.layers.sparse import SparseProduct
from tests.codegen.test_graphs import calls_of
from tests.conformance.harness import assert_conforms, random_inputs
from tests.conformance.single import seeded


def sparse_layer(rng, pixels, inputs, outputs):
    weights = rng.normal(size=(outputs, 1, 1, inputs)) * (rng.random((outputs, 1, 1, inputs)) < 0.1)
    weights[0] = 0
    builder = interp.Builder()
    x, residual = (builder.input(n, (1, pixels, 1, c)) for n, c in (("x", inputs), ("r", outputs)))
    bias = rng.normal(size=outputs).astype(np.float32)
    y = builder.op("CONV_2D", x, weights.astype(np.float32), bias, fused_activation_function="RELU")
    return builder.module(builder.op("ADD", y, residual))


@seeded
def test_sparse_weights(rng):
    for inputs in (int(rng.integers(60, 130)), int(rng.integers(300, 900))):
        module = sparse_layer(rng, int(rng.integers(30, 200)), inputs, int(rng.integers(60, 130)))
        assert_conforms(module, random_inputs(rng, module))


def test_zeros_are_skipped():
    [call] = calls_of(interp.load(sparse_layer(np.random.default_rng(0), 64, 128, 128), threads=1))
    assert isinstance(call.launch.kernel, SparseProduct)
