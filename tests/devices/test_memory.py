"""What the planner makes of a microcontroller's memory. These need no tools."""

import numpy as np

from interp import Builder
from interp.tools.export import export_model
from tests.conformance.layers import add_input, add_layer


def test_a_long_chain_runs_in_little_more_than_one_tensor():
    rng, builder = np.random.default_rng(0), Builder()
    x = add_input(builder, rng, (1, 32, 16, 16), "int8")
    for _ in range(12):
        x = add_layer(builder, rng, "DEPTHWISE_CONV_2D", x, (1, 3, 3, 16), "int8")
    assert x.nbytes < export_model(builder.module(x), "cortex-m4").arena_bytes < 1.2 * x.nbytes


def test_a_wide_inner_tensor_is_never_whole():
    rng, builder = np.random.default_rng(0), Builder()
    x = add_input(builder, rng, (1, 32, 16, 4), "int8")
    wide = add_layer(builder, rng, "CONV_2D", x, (64, 3, 3, 4), "int8")
    module = builder.module(add_layer(builder, rng, "CONV_2D", wide, (4, 3, 3, 64), "int8"))
    assert export_model(module, "cortex-m55").arena_bytes < wide.nbytes / 3
