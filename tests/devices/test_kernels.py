"""Each kind of kernel, in each device's own instructions, against LiteRT.

`INTERP_TEST_DEVICES` does the same for the whole of `tests/conformance`.
"""

import numpy as np
import pytest

from interp import Builder, Quantization, load
from interp.formats import write_tflite
from interp.ir.cloning import clone_module
from tests.codegen.test_graphs import random_network
from tests.conformance.harness import (
    assert_export_gives,
    random_inputs,
    random_quantization,
    run_litert,
)
from tests.conformance.layers import ARITHMETICS, add_input, add_layer
from tests.conformance.single import build, fed
from tests.devices.boards import BOARDS, MICROCONTROLLERS

pytestmark = pytest.mark.devices
devices = pytest.mark.parametrize("device", BOARDS)


def assert_device_conforms(device, module, feed):
    content = write_tflite(module)
    assert_export_gives(device, content, [feed], run_litert(content, feed))


def assert_like_the_reference(device, module, feed):
    expected = list(load(clone_module(module), backend="reference").run(*feed).values())
    assert_export_gives(device, module, [feed], [expected])


@devices
@pytest.mark.parametrize("arithmetic", ARITHMETICS)
def test_layers_of_awkward_sizes(device, arithmetic):
    rng, builder = np.random.default_rng(1), Builder()
    x = add_input(builder, rng, (2, 7, 9, 19), arithmetic)
    layers = [
        ("CONV_2D", (13, 3, 3, 19), {"stride_w": 2}),
        ("CONV_2D", (70, 1, 1, 19), {"fused_activation_function": "RELU"}),
        ("DEPTHWISE_CONV_2D", (1, 5, 3, 19), {"stride_h": 2}),
        ("FULLY_CONNECTED", (5, 7 * 9 * 19), {}),
    ]
    results = [
        add_layer(builder, rng, kind, x, shape, arithmetic, **o) for kind, shape, o in layers
    ]
    module = builder.module(*results)
    assert_device_conforms(device, module, random_inputs(rng, module))


@devices
@pytest.mark.parametrize("arithmetic", ["float32", "int8"])
def test_the_other_loops(device, arithmetic):
    rng, builder = np.random.default_rng(2), Builder()
    x = add_input(builder, rng, (1, 6, 5, 21), arithmetic)
    shares = Quantization.of(1 / 256, -128) if x.quantization else None
    module = builder.module(
        builder.op("AVERAGE_POOL_2D", x, filter_height=3, filter_width=2),
        builder.op("SOFTMAX", x, beta=1.0, quantization=shares),
        builder.op("LOGISTIC", x, quantization=shares),
        builder.op("MEAN", x, [1, 2], quantization=random_quantization(rng, x.dtype)),
        builder.op("ARG_MAX", x, 3),
        builder.op("RESIZE_BILINEAR", x, [9, 8]),
        builder.op("TRANSPOSE", x, [0, 3, 1, 2]),
    )
    assert_device_conforms(device, module, random_inputs(rng, module))


@devices
def test_rounding_needs_no_maths_library(device):
    halves = np.arange(-6, 7) / 2
    edges = [-0.0, 0.49999997, 2**23 - 0.5, 2**23 + 1, 1e30, np.inf, np.nan]
    values = np.float32([*halves, *(halves + 0.01), *edges, *np.negative(edges)])
    builder = Builder()
    x = builder.input("x", values.shape)
    module = builder.module(*(builder.op(kind, x) for kind in ("FLOOR", "CEIL", "ROUND")))
    expected = [np.floor(values), np.ceil(values), np.rint(values)]
    assert_export_gives(device, write_tflite(module), [[values]], [expected], tolerance=0)
    quantize = build("QUANTIZE", fed(values[:28]), dtype=np.int8, quantization=Quantization.of(1.0))
    assert_device_conforms(device, *quantize)


@pytest.mark.parametrize("device", MICROCONTROLLERS)
def test_a_lookup_with_a_scale_that_is_a_power_of_two(device):
    builder = Builder()
    table = builder.constant(np.arange(24, dtype=np.int8).reshape(3, 8), Quantization.of(0.5))
    rows = builder.op(
        "EMBEDDING_LOOKUP", builder.input("x", (4,), np.int32), table, dtype="float32"
    )
    assert_device_conforms(device, builder.module(rows), [np.int32([2, 0, 1, 2])])


@devices
def test_nan_is_not_hidden(device):
    values = np.float32([[1, -1, np.nan, 7, 0], [0, 2, -3, 9, 1]])
    builder = Builder()
    x = builder.input("x", values.shape)
    results = builder.op("RELU6", x), builder.op("SOFTMAX", x, beta=1.0), builder.op("EXP", x)
    assert_like_the_reference(device, builder.module(*results), [values])


@pytest.mark.parametrize("device", MICROCONTROLLERS)
def test_the_root_of_a_variance_needs_no_maths_library(device):
    spreads = np.float32([0, 1e-15, 1e-3, 1, 1e15])
    values = np.random.default_rng(3).normal(size=(1, 4, 4, 5)).astype(np.float32) * spreads
    ones = np.ones(5, np.float32)
    assert_like_the_reference(
        device, *build("INSTANCE_NORM", fed(values), ones, ones, epsilon=1e-35)
    )


@pytest.mark.parametrize("device", MICROCONTROLLERS)
@pytest.mark.parametrize("seed", range(8))
def test_running_in_place_and_by_rows_changes_no_bit(device, seed):
    rng = np.random.default_rng(seed)
    module = random_network(rng, "int8", (1 + seed % 2, 21, 10, 8), depth=7)
    assert_device_conforms(device, module, random_inputs(rng, module))
