"""Convolutions, pools, matrix products and attention."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from interp.ir import Operation
from interp.passes.importing.blocks import matrices, reductions, windows
from interp.passes.importing.blocks.choices import where
from interp.passes.importing.blocks.movement import along, full, iota, triangle
from interp.passes.importing.blocks.sizes import entries
from interp.passes.importing.blocks.windows import Window
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value, op

type Integers = Sequence[int]


def _each_rank(*forms: str) -> list[str]:
    """The kinds with a 1, a 2 and a 3 in place of the star."""
    return [f"aten::{form.replace('*', count)}" for form in forms for count in "123"]


converts("aten::matmul", "aten::mm", "aten::bmm")(matrices.matmul)
converts("aten::linear")(matrices.dense)


@converts("aten::addmm", "aten::baddbmm")
def add_product(bias: Value, a: Value, b: Value, beta: float = 1, alpha: float = 1) -> Value:
    y = matrices.matmul(a, b) * alpha
    return y + bias * beta if beta else y


@converts("aten::einsum")
def einsum(equation: str, tensors: Sequence[Value], path: Integers | None = None) -> Value:
    return matrices.einsum(equation, list(tensors))


@converts("aten::scaled_dot_product_attention")
def attention(
    query: Value,
    key: Value,
    value: Value,
    attn_mask: Value | None = None,
    dropout_p: Literal[0] = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: Literal[False] = False,
) -> Value:
    """A query that may attend to nothing gives zeros."""
    factor = query.extent(-1) ** -0.5 if scale is None else scale
    scores = op("BATCH_MATMUL", query * factor, key, adj_y=True)
    if is_causal:
        attn_mask = triangle(full(scores.sizes[-2:], True, np.bool), 0, upper=False)
    if attn_mask is None:
        return matrices.matmul(reductions.softmax(scores, -1), value)
    bias = where(attn_mask, 0.0, -math.inf) if attn_mask.dtype == np.bool else attn_mask
    sees_any = reductions.reduce("REDUCE_MAX", bias, [-1]) > -math.inf
    return where(sees_any, matrices.matmul(reductions.softmax(scores + bias, -1), value), 0)


@converts("aten::convolution", *_each_rank("conv*d", "conv_transpose*d"))
def convolution(
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    stride: Integers = (1,),
    padding: Integers | str = (0,),
    dilation: Integers = (1,),
    transposed: bool = False,
    output_padding: Integers = (0,),
    groups: int = 1,
    node: Operation,
) -> Value:
    size = [weight.extent(axis) for axis in range(2, weight.rank)]
    window = _window(size, stride, (0,) if isinstance(padding, str) else padding, dilation)
    if padding == "same":
        window = window._replace(margins=window.same_margins(x.sizes[-len(size) :]))
    if not (transposed or "transpose" in node.kind):
        return _batched(x, len(size), lambda x: windows.convolve(x, weight, bias, window, groups))
    extra = _repeated(output_padding, len(size))
    window = window._replace(margins=[(a, b - more) for (a, b), more in zip(window.margins, extra)])
    return _batched(
        x, len(size), lambda x: windows.convolve_transposed(x, weight, bias, window, groups)
    )


@converts(*_each_rank("max_pool*d", "max_pool*d_with_indices", "avg_pool*d"))
def pool(
    x: Value,
    *,
    kernel_size: Integers,
    stride: Integers = (),
    padding: Integers = (0,),
    dilation: Integers = (1,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Literal[None] = None,
    node: Operation,
) -> Value:
    count = _axis_count(node)
    window = _window(_repeated(kernel_size, count), stride or kernel_size, padding, dilation)
    if "max" in node.kind:
        return _batched(x, count, lambda x: windows.max_pool(x, window, ceil_mode))
    return _batched(
        x, count, lambda x: windows.average_pool(x, window, ceil_mode, count_include_pad)
    )


@converts(*_each_rank("adaptive_avg_pool*d", "_adaptive_avg_pool*d"))
def adaptive_average_pool(x: Value, output_size: Sequence[Size]) -> Value:
    axes, sizes = range(x.rank - len(output_size), x.rank), entries(output_size)
    if all(n == 1 for n in sizes):
        return reductions.reduce("MEAN", x, axes)
    for axis, new in zip(axes, sizes):
        old, outputs = x.sizes[axis], along(iota(new), 0, 2)
        covers = (iota(old) >= outputs * old // new) & (iota(old) * new < (outputs + 1) * old)
        weights = covers.cast(np.float32)
        weights = weights / reductions.reduce("SUM", weights, [1])
        x = matrices.dense(x.move_axis(axis, -1), weights).move_axis(-1, axis)
    return x


def _batched(x: Value, count: int, layer: Callable[[Value], Value]) -> Value:
    """Layers over `count` axes also take one sample without a batch axis."""
    return layer(x) if x.rank == count + 2 else layer(x.unsqueeze(0)).squeeze(0)


def _axis_count(node: Operation) -> int:
    return int(next(filter(str.isdigit, node.kind)))


def _repeated(numbers: Integers, count: int) -> Integers:
    return list(numbers) * count if len(numbers) == 1 else numbers


def _window(size: Integers, stride: Integers, padding: Integers, dilation: Integers) -> Window:
    strides, pads, dilations = (_repeated(each, len(size)) for each in (stride, padding, dilation))
    return Window(size, strides, dilations, [(n, n) for n in pads])
