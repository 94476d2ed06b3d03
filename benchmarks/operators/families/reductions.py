"""Operators that combine the elements of rows, axes or windows."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.case import Case, Fed, Fixed, Size, pairs, single
from interp.ir import Graph, Quantization, Shape
from interp.ops.builder import Builder

REDUCTIONS = {
    "MEAN SUM": "float32 int8 int32",
    "REDUCE_MAX": "float32 int8",
    "REDUCE_MIN": "float32",
    "REDUCE_ALL REDUCE_ANY": "bool",
}
# The output scales that LiteRT insists on.
ROW_FUNCTIONS = {
    ("SOFTMAX", "float32"): None,
    ("SOFTMAX", "int8"): Quantization.of(1 / 256, -128),
    ("SOFTMAX", "int16"): Quantization.of(1 / 32768),
    ("LOG_SOFTMAX", "float32"): None,
    ("LOG_SOFTMAX", "int8"): Quantization.of(1 / 16, 127),
    ("L2_NORMALIZATION", "float32"): None,
    ("L2_NORMALIZATION", "int8"): Quantization.of(1 / 128),
}


def cases(size: Size) -> Iterator[Case]:
    shape = size((1, 7, 7, 20), (1, 75, 75, 96))
    for family in (reductions, pools, resizes, normalizations):
        yield from family(shape)
    yield from rows(size((1, 1001), (384, 1001)), "")
    yield from rows(size((100, 10), (40000, 10)), "short rows")
    yield from rows(size((500, 2), (65536, 2)), "pairs")


def reductions(shape: Shape) -> Iterator[Case]:
    for form, axes in {"of pixels": [1, 2], "of channels": [3], "of all": [0, 1, 2, 3]}.items():
        for kind, dtype in pairs(REDUCTIONS):
            yield single(kind, Fed(shape, dtype), axes, form=form)
        yield single("REDUCE_PROD", Fed(shape, span=(0.999, 1.001)), axes, form=form)
    yield single("REDUCE_PROD", Fed((*shape, 3)[1:], "int8"), [3], form="of 3 channels")
    for form, axis in {"of rows": 1, "of channels": 3}.items():
        for kind, dtype in pairs({"ARG_MAX CUMSUM": "float32 int32", "ARG_MIN": "float32"}):
            yield single(kind, Fed(shape, dtype), axis, form=form)
        yield single("ARG_MAX", Fed(shape, "int8"), axis, form=form)


def rows(shape: Shape, form: str) -> Iterator[Case]:
    for (kind, dtype), quantization in ROW_FUNCTIONS.items():
        yield single(kind, Fed(shape, dtype), quantization=quantization, form=form)
    for kind, dtype in pairs({"ARG_MAX REDUCE_MAX SUM": "float32 int8", "REDUCE_PROD": "int8"}):
        yield single(kind, Fed(shape, dtype), 1, form=form)


def pools(shape: Shape) -> Iterator[Case]:
    for form, (side, stride) in {"2x2": (2, 2), "3x3": (3, 1), "global": (shape[1],) * 2}.items():
        window = {
            "filter_height": side,
            "filter_width": side,
            "stride_h": stride,
            "stride_w": stride,
        }
        for kind, dtype in pairs({"AVERAGE_POOL_2D MAX_POOL_2D": "float32 int8 int16"}):
            yield single(kind, Fed(shape, dtype), **window, form=form)
        yield single("L2_POOL_2D", Fed(shape), **window, form=form)
    peaks = {"filter_height": 3, "filter_width": 3, "form": "of a heat map"}
    for dtype in ("float32", "int8"):
        yield single("MAX_POOL_2D", Fed((1, 4 * shape[1], 4 * shape[2], 1), dtype), **peaks)
    geometry = {
        "window_dimensions": (1, 3, 3, 1),
        "window_strides": (1, 2, 2, 1),
        "window_dilations": (1, 1, 1, 1),
    }
    x, zero = Fed(shape), np.float32(0)
    yield single("REDUCE_WINDOW", x, zero, *map(np.array, geometry.values()), reduce_function="ADD")
    spread = {"base_dilations": (1, 1, 1, 1), "padding": (0, 0, 1, 1, 1, 1, 0, 0)}
    yield single(
        "STABLEHLO_REDUCE_WINDOW", x, zero, **geometry, **spread, body_subgraph_index=maximum()
    )


def maximum() -> Graph:
    builder = Builder("body")
    return builder.graph(
        builder.op("STABLEHLO_MAXIMUM", builder.input("x", ()), builder.input("y", ()))
    )


def resizes(shape: Shape) -> Iterator[Case]:
    side = shape[1]
    forms = {
        "doubling": ((1, side // 2, side // 2, shape[3]), [side // 2 * 2] * 2),
        "of a picture": ((1, 6 * side, 8 * side, 3), [3 * side - 1] * 2),
        "of a mask": ((1, 2 * side, 2 * side, 1), [6 * side, 8 * side]),
    }
    for kind, dtype in pairs({"RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": "float32 int8 uint8"}):
        for form, (source, size) in forms.items():
            # LiteRT's int8 interpolation may step past the image.
            comparable = (kind, dtype) != ("RESIZE_BILINEAR", "int8")
            x = Fed(source, dtype)
            yield single(kind, x, size, half_pixel_centers=True, form=form, comparable=comparable)


def normalizations(shape: Shape) -> Iterator[Case]:
    x, vector = Fed(shape), Fixed(shape[-1:], span=(0.5, 2))
    # LiteRT's reference drops the last channel of each window.
    response = {"radius": 2, "bias": 1.0, "alpha": 1e-2, "beta": 0.75, "comparable": False}
    yield single("LOCAL_RESPONSE_NORMALIZATION", x, **response)
    for kind in ("INSTANCE_NORM", "LAYER_NORM", "RMS_NORM"):
        yield single(kind, x, vector, vector)
    yield single("GROUP_NORM", x, vector, vector, groups=4)
    yield single("BATCH_NORM", x, *[vector] * 4)
    yield single("ROPE", x, Fixed(shape[2:]), Fixed(shape[2:]))
