"""Convolutions, pools and matrix products."""

import math
from collections.abc import Sequence
from typing import Literal

from interp.errors import ModelError, UnsupportedError
from interp.passes.importing.blocks import matrices, windows
from interp.passes.importing.blocks.choices import maximum
from interp.passes.importing.blocks.windows import Window
from interp.passes.importing.registry import converts, converts_arithmetic
from interp.passes.importing.value import Size, Value

type AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]
type Integers = Sequence[int]

converts("onnx::MatMul")(matrices.matmul)


@converts("onnx::Gemm")
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
) -> Value:
    a = a.move_axis(-1, -2) if transA and a.rank > 1 else a
    weights = b if transB else b.transpose(1, 0)
    if c is not None and alpha == beta == 1 and c.signature == (weights.extent(0),):
        return matrices.dense(a, weights, c)
    y = matrices.dense(a, weights)
    y = y if alpha == 1 else y * alpha
    return y if c is None or beta == 0 else y + (c if beta == 1 else c * beta)


@converts("onnx::Einsum")
def einsum(*operands: Value, equation: str) -> Value:
    return matrices.einsum(equation, list(operands))


@converts("onnx::Conv")
def convolution(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad,
    group: int,
    kernel_shape: Integers = (),
    strides: Integers = (),
    dilations: Integers = (),
    pads: Integers = (),
) -> Value:
    window = _window(x, _filter_size(weights, kernel_shape), strides, dilations, pads, auto_pad)
    return windows.convolve(x, weights, bias, window, group)


@converts("onnx::ConvTranspose")
def transposed_convolution(
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad,
    group: int,
    kernel_shape: Integers = (),
    strides: Integers = (),
    dilations: Integers = (),
    pads: Integers = (),
    output_padding: Integers = (),
    output_shape: Integers = (),
) -> Value:
    window = _window(x, _filter_size(weights, kernel_shape), strides, dilations, pads, "NOTSET")
    extra, margins = output_padding or [0] * len(window.size), window.margins
    if output_shape or auto_pad.startswith("SAME"):
        totals: list[Size] = [k + e - s for k, e, s in zip(window.spans, extra, window.strides)]
        if output_shape:
            sizes = zip(totals, x.sizes[2:], window.strides, output_shape, strict=True)
            totals = [total + n * step - wanted for total, n, step, wanted in sizes]
        firsts = [
            total // 2 if auto_pad == "SAME_UPPER" else total - total // 2 for total in totals
        ]
        # An output that is larger than the full result grows at its end.
        margins = [(maximum(a, 0), total - maximum(a, 0)) for a, total in zip(firsts, totals)]
    margins = [(before, after - more) for (before, after), more in zip(margins, extra, strict=True)]
    return windows.convolve_transposed(x, weights, bias, window._replace(margins=margins), group)


@converts_arithmetic("onnx::MaxPool")
def max_pool(
    x: Value,
    *,
    auto_pad: AutoPad,
    kernel_shape: Integers,
    strides: Integers = (),
    dilations: Integers = (),
    pads: Integers = (),
    ceil_mode: int = 0,
    storage_order: int = 0,
) -> Value:
    """`storage_order` concerns only the second output, which is refused."""
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    return windows.max_pool(x, window, _rounds_up(ceil_mode, auto_pad))


@converts("onnx::AveragePool", "onnx::LpPool")
def average_pool(
    x: Value,
    *,
    auto_pad: AutoPad,
    kernel_shape: Integers,
    strides: Integers = (),
    dilations: Integers = (),
    pads: Integers = (),
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    p: int | None = None,
) -> Value:
    window = _window(x, kernel_shape, strides, dilations, pads, auto_pad)
    rounds_up = _rounds_up(ceil_mode, auto_pad)
    if rounds_up and count_include_pad and max(window.dilations) > 1:
        raise UnsupportedError(
            "ONNX's tests and its runtimes count a dilated last window differently"
        )
    if p is None:
        return windows.average_pool(x, window, rounds_up, bool(count_include_pad))
    window = window.with_partial_positions(x.sizes[2:]) if rounds_up else window
    means = windows.average_pool(abs(x) ** p, window, False, counts_margins=True)
    return (means * math.prod(kernel_shape)) ** (1 / p)


def _rounds_up(ceil_mode: int, auto_pad: AutoPad) -> bool:
    """With automatic padding, the output's size is the same in both modes."""
    return bool(ceil_mode) and auto_pad == "NOTSET"


def _filter_size(weights: Value, declared: Integers) -> Integers:
    size = tuple(map(weights.extent, range(2, weights.rank)))
    if declared and tuple(declared) != size:
        raise ModelError(f"its kernel_shape {declared} is not its weights' {size}")
    return size


def _window(
    x: Value, size: Integers, strides: Integers, dilations: Integers, pads: Integers, auto: AutoPad
) -> Window:
    count = len(size)
    pads = pads or [0] * 2 * count
    margins = list(zip(pads[:count], pads[count:], strict=True))
    window = Window(size, strides or [1] * count, dilations or [1] * count, margins)
    if not auto.startswith("SAME"):
        return window
    window.check(x)
    same = window.same_margins(x.sizes[2:])
    return window._replace(margins=same if auto == "SAME_UPPER" else [(b, a) for a, b in same])
