"""Convolutions and matrix products."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.case import QUANTIZATIONS, Case, Fed, Fixed, Size, single
from interp.ir import Quantization, Shape

# The dtypes of the input, the weights and the bias.
FORMATS = {
    "": ("float32", "float32", "float32"),
    "hybrid": ("float32", "int8", "float32"),
    "per channel": ("int8", "int8", "int32"),
    "per tensor": ("uint8", "uint8", "int32"),
    "by int8": ("int16", "int8", "int64"),
}
STRIDE_2 = {"stride_h": 2, "stride_w": 2}


def operands(number_format: str, x: Shape, weights: Shape, axis: int = 0) -> tuple[Fed, Fed, Fed]:
    """The input, the weights, whose output channels lie along `axis`, and the bias."""
    x_type, weight_type, bias_type = FORMATS[number_format]
    channels = weights[axis]
    if weight_type == "float32":
        return Fed(x), Fixed(weights), Fixed((channels,))
    step = 0.005 / np.sqrt(np.prod(weights) / channels)  # so that few sums saturate
    if weight_type == "uint8":
        stored = Fixed(weights, weight_type, quantization=Quantization.of(step, 120))
    else:
        step = step * np.linspace(1, 2, channels)
        stored = Fixed(weights, weight_type, (-127, 127), Quantization.of(step, axis=axis))
    sums = x_type != "float32" and Quantization.of(step * QUANTIZATIONS[x_type].scale)
    return Fed(x, x_type), stored, Fixed((channels,), bias_type, quantization=sums)


def cases(size: Size) -> Iterator[Case]:
    for number_format in FORMATS:
        yield from common_layers(size, number_format)
    for number_format in ("", "per channel"):
        yield from rarer_layers(size, number_format)
    yield from products(size)
    yield from volumes(size)


def common_layers(size: Size, form: str) -> Iterator[Case]:
    side, depth = size((7, 12), (38, 56))
    image = (1, side, side, depth)
    yield single("CONV_2D", *operands(form, image, (depth, 3, 3, depth)), form=f"{form} 3x3")
    yield single("CONV_2D", *operands(form, image, (3 * depth, 1, 1, depth)), form=f"{form} 1x1")
    depthwise = operands(form, image, (1, 3, 3, depth), 3)
    yield single("DEPTHWISE_CONV_2D", *depthwise, depth_multiplier=1, form=f"{form} 3x3")
    units, inputs = size((10, 50), (1001, 1280))
    yield single("FULLY_CONNECTED", *operands(form, (1, inputs), (units, inputs)), form=form)
    rows, inputs = size((9, 24), (100, 384))
    batch = operands(form, (rows, inputs), (inputs, inputs))
    yield single("FULLY_CONNECTED", *batch, form=f"{form} of a batch")
    x, weights, bias = operands(form, image, (depth // 2, 3, 3, depth))
    doubled = [1, 2 * side, 2 * side, depth // 2]
    yield single("TRANSPOSE_CONV", doubled, weights, x, bias, **STRIDE_2, form=form)


def rarer_layers(size: Size, form: str) -> Iterator[Case]:
    side, depth = size((7, 12), (38, 56))
    image, dilated = (1, side, side, depth), {"dilation_h_factor": 2, "dilation_w_factor": 2}
    convolutions = {
        "of a picture": ((1, 6 * side, 6 * side, 3), (depth, 3, 3, 3), STRIDE_2),
        "dilated": (image, (depth, 3, 3, depth), dilated),
        "grouped": (image, (depth, 3, 3, depth // 4), {}),
        "1-D": ((1, 1, side * side, depth), (depth, 1, 5, depth), {}),
        "to one channel": (image, (1, 3, 3, depth), {}),
    }
    for name, (x, weights, options) in convolutions.items():
        yield single("CONV_2D", *operands(form, x, weights), **options, form=f"{form} {name}")
    for name, (taps, multiplier, options) in {"5x5": (5, 1, STRIDE_2), "by 4": (3, 4, {})}.items():
        layer = operands(form, image, (1, taps, taps, multiplier * depth), 3)
        yield single(
            "DEPTHWISE_CONV_2D",
            *layer,
            **options,
            depth_multiplier=multiplier,
            form=f"{form} {name}",
        )


def products(size: Size) -> Iterator[Case]:
    """Both operands are computed."""
    heads, rows, depth = size((2, 10, 16), (12, 100, 64))
    for dtype in ("float32", "int8", "int16"):
        x, scores = Fed((heads, rows, depth), dtype), Fed((heads, rows, rows), dtype)
        quantization = dtype != "float32" and Quantization.of(QUANTIZATIONS[dtype].scale * 30)
        result = {"quantization": quantization or None}
        yield single("BATCH_MATMUL", scores, x, **result)
        yield single("BATCH_MATMUL", x, x, adj_y=True, **result, form="transposed")
    x, width = Fed((heads, rows, depth)), 4 * depth
    yield single("BATCH_MATMUL", x, Fixed((depth, width)), form="by a constant")
    for form, dtype in {"by constants": "float32", "hybrid": "int8"}.items():
        weights = Fixed(
            (heads, depth, depth), dtype, quantization=dtype == "int8" and Quantization.of(0.01)
        )
        yield single("BATCH_MATMUL", x, weights, form=form)
    yield single("BATCH_MATMUL", Fed((heads, 1, depth)), x, adj_y=True, form="of one row")
    yield single("BATCH_MATMUL", *[Fed((rows * rows, 3, 3))] * 2, form="3x3")
    yield single(
        "FULLY_CONNECTED", Fed((rows, depth)), Fed((width, depth)), None, form="fed weights"
    )
    image, taps = Fed((1, rows // 3 + 4, rows // 3 + 4, depth)), Fed((8, 3, 3, depth))
    yield single("CONV_2D", image, taps, Fixed((8,)), form="fed weights")
    doubled = [1, 2 * image.shape[1], 2 * image.shape[2], 8]
    yield single("TRANSPOSE_CONV", doubled, taps, image, **STRIDE_2, form="fed weights")
    taps = Fed((1, 3, 3, depth))
    yield single(
        "DEPTHWISE_CONV_2D", image, taps, Fixed((depth,)), depth_multiplier=1, form="fed weights"
    )


def volumes(size: Size) -> Iterator[Case]:
    frames, side, depth = size((3, 5, 4), (8, 14, 24))
    x, bias = Fed((1, frames, side, side, depth)), Fixed((depth,))
    weights = Fixed((3, 3, 3, depth, depth))
    yield single("CONV_3D", x, weights, bias)
    doubled = [1, 2 * frames, 2 * side, 2 * side, depth]
    yield single("CONV_3D_TRANSPOSE", doubled, weights, x, bias, **STRIDE_2, stride_d=2)
