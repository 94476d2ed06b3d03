"""Random layers with weights, added to a builder with scales that keep their results in range."""

import numpy as np
from ai_edge_litert.interpreter import OpResolverType

from interp import Quantization
from interp.formats import write_tflite
from tests.conformance.harness import assert_gives, random_array, random_quantization, run_litert

ARITHMETICS = ["float32", "int8", "uint8", "hybrid"]


def add_input(builder, rng, shape, arithmetic):
    dtype = np.dtype("float32" if arithmetic == "hybrid" else arithmetic)
    return builder.input("x", shape, dtype, random_quantization(rng, dtype))


def add_layer(builder, rng, kind, x, weights_shape, arithmetic, per_channel=True, **options):
    axis = 3 if kind == "DEPTHWISE_CONV_2D" else 0
    channels = weights_shape[axis]
    gain = 1 / np.sqrt(np.prod(weights_shape) / channels)
    bias = rng.uniform(-1, 1, channels).astype(np.float32)
    if arithmetic == "float32":
        weights = (random_array(rng, weights_shape, np.float32) * gain).astype(np.float32)
        return builder.op(kind, x, weights, bias, **options)
    if arithmetic == "uint8":
        quantization = Quantization.of(gain / 128, rng.integers(100, 156))
        values = random_array(rng, weights_shape, np.uint8)
    else:
        scales = gain / 128 * rng.uniform(0.5, 2, channels if per_channel else 1)
        quantization = Quantization.of(scales, 0, axis)
        values = rng.integers(-127, 128, weights_shape, np.int8)
    weights = builder.constant(values, quantization)
    if arithmetic == "hybrid":
        return builder.op(kind, x, weights, bias, **options)
    bias_scales = x.quantization.scale * quantization.scales
    bias_dtype = np.int64 if arithmetic == "int16" else np.int32
    bias = builder.constant((bias / bias_scales).astype(bias_dtype), Quantization.of(bias_scales))
    target = random_quantization(rng, x.dtype)
    return builder.op(kind, x, weights, bias, quantization=target, **options)


def window_options(rng, dilated=True):
    strides = rng.choice([1, 1, 1, 2, 2, 3], 2).tolist()
    dilations = rng.choice([1, 1, 1, 2, 3], 2).tolist()
    options = {"stride_h": strides[0], "stride_w": strides[1]}
    if dilated:
        options |= {"dilation_h_factor": dilations[0], "dilation_w_factor": dilations[1]}
    return options | {"padding": str(rng.choice(["SAME", "VALID"]))} | activation_option(rng)


def activation_option(rng):
    return {"fused_activation_function": str(rng.choice(["NONE", "RELU", "RELU6", "RELU_N1_TO_1"]))}


def image_size(rng, window, options):
    """A height and a width that the window fits, unless it is padded."""
    sizes = []
    for taps, axis in zip(window, "hw"):
        extent = (taps - 1) * options.get(f"dilation_{axis}_factor", 1) + 1
        least = extent if options["padding"] == "VALID" else 1
        sizes.append(least + int(rng.choice([0, 1, 2, 4, 6, 11, 18])))
    return tuple(sizes)


def assert_matches(resolver, module, feed):
    """Compare with other kernels of LiteRT's, where the reference one is missing or wrong."""
    content = write_tflite(module)
    assert_gives(
        content, [feed], run_litert(content, feed, resolver=getattr(OpResolverType, resolver))
    )
