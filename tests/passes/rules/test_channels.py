import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from tests.conformance.harness import assert_same, random_inputs, run_litert
from tests.conformance.layers import add_input, add_layer


def network(arithmetic, between=lambda builder, x: x, exposed=False, groups=1):
    """The last layer reads 13 of the 48 channels that the first makes."""
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, 5, 5, 4), arithmetic)
    wide = add_layer(builder, rng, "CONV_2D", x, (48, 1, 1, 4 // groups), arithmetic)
    filtered = add_layer(builder, rng, "DEPTHWISE_CONV_2D", wide, (1, 3, 3, 48), arithmetic)
    pooled = between(builder, builder.op("MAX_POOL_2D", filtered, filter_width=2))
    y = add_layer(builder, rng, "CONV_2D", pooled, (8, 1, 1, 48), arithmetic)
    module = builder.module(y, *[filtered] * exposed)
    weights = module.main.operations[-1].inputs[1]
    zero = weights.quantization.zero_point if weights.quantization else 0
    weights.data[..., rng.permutation(48)[13:]] = zero
    return write_tflite(module), random_inputs(rng, module)


def widest_after_passes(content, feed):
    model = interp.load(content, "reference")
    for got, expected in zip(model.run(*feed).values(), run_litert(content, feed)[0], strict=True):
        assert_same(got, expected)
    return max(operation.outputs[0].shape[-1] for operation in model.module.main.operations)


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "uint8"])
def test_drop_dead_channels_leaves_a_whole_vector(arithmetic):
    assert widest_after_passes(*network(arithmetic)) == 16


def test_channels_stay_where_something_else_depends_on_them():
    assert widest_after_passes(*network("float32", exposed=True)) == 48
    assert widest_after_passes(*network("float32", lambda b, x: b.op("SOFTMAX", x))) == 48
    assert widest_after_passes(*network("float32", groups=2)) == 48
    assert widest_after_passes(*network("hybrid")) == 48
