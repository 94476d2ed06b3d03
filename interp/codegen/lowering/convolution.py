"""Lower convolutions and fully connected layers, each as one or more parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from cker.summation import HybridArithmetic
from cker.window import Window
from interp.codegen.launch import Launch
from interp.codegen.lowering.contraction import POINT, Images, Part, contraction_launch
from interp.codegen.lowering.epilogue import Ending
from interp.codegen.lowering.finish import Summing, plan_summing
from interp.codegen.lowering.operands import behind_padding, source_of, stored_zero
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data, static_size
from interp.ir import Array, Tensor
from interp.ops import linear


def summing_of(
    site: Site,
    plan: linear.Contraction,
    x: Tensor,
    weights: Array,
    bias: Tensor | None,
    quads: bool = True,
) -> Summing:
    """`weights` have the output channels on their first axis."""
    values, dtypes = constant_data(bias) if bias else None, (x.dtype, site.output.dtype)
    return site.packed(
        "summing",
        lambda: plan_summing(plan.arithmetic, weights, values, dtypes, site.target, quads),
    )


def bias_of(site: Site, position: int = 2) -> Tensor | None:
    inputs = site.operation.inputs
    return inputs[position] if position < len(inputs) else None


@lowers(linear.FullyConnected)
def lower_fully_connected(site: Site, plan: linear.FullyConnected) -> list[Launch]:
    x, weights = site.input(0), constant_data(site.input(1))
    summing = summing_of(site, plan, x, weights, bias_of(site))
    rows, channels = x.size // plan.depth, len(weights)
    part = Part(
        Images.dense(1, rows, 1, plan.depth),
        Images.dense(1, rows, 1, channels),
        POINT,
        summing.weights,
        range(channels),
        least_rows=_least_rows(site.output, channels),
        sample_rows=isinstance(plan.arithmetic, HybridArithmetic),
    )
    return _launches(site, plan, x, plan.depth, summing, [part])


@lowers(linear.Convolution)
def lower_convolution(site: Site, plan: linear.Convolution) -> list[Launch]:
    return convolution_launches(site, plan, plan.window, constant_data(site.input(1)), plan.groups)


def convolution_launches(
    site: Site, plan: linear.Contraction, window: Window, weights: Array, groups: int
) -> list[Launch]:
    x, window, mirror = behind_padding(
        site, site.input(0), window, stored_zero(plan.arithmetic), True
    )
    summing = summing_of(site, plan, x, weights, bias_of(site))
    source, output = Images.dense(*x.shape), Images.dense(*site.output.shape)
    least_rows = None
    grid = source.every(window.stride)
    is_pointwise = window.size == (1, 1) and not any(window.padding)
    if is_pointwise and (grid.rows, grid.pixels.columns) == (output.rows, output.pixels.columns):
        source, window = grid, POINT
        if source == Images.dense(*x.shape):
            keeps_images = isinstance(plan.arithmetic, HybridArithmetic)
            source, output = (_as_column(images, keeps_images) for images in (source, output))
            least_rows = None if keeps_images else _least_rows(site.output, len(weights))

    inputs, outputs = weights.shape[-1], len(weights) // groups
    parts = []
    for group in range(groups):
        made = range(group * outputs, (group + 1) * outputs)
        read = range(group * inputs, (group + 1) * inputs)
        filters = summing.weights[made.start : made.stop]
        part = Part(source.channels(read), output.channels(made), window, filters, made)
        parts.append(replace(part, mirror=mirror, least_rows=least_rows))
    return _launches(site, plan, x, x.size // x.shape[0], summing, parts)


def _launches(
    site: Site,
    plan: linear.Contraction,
    x: Tensor,
    sample: int,
    summing: Summing,
    parts: Sequence[Part],
) -> list[Launch]:
    source = source_of(site, x, plan.arithmetic, summing.product, sample)
    ending = Ending(site, summing, source.samples)
    launches = (contraction_launch(site, part, source, summing, ending) for part in parts)
    return [*source.launches, *launches]


def _as_column(images: Images, keeps_images: bool) -> Images:
    """All pixels one below the other, so that tiles need not fit the image's width."""
    count = images.batch if keeps_images else 1
    pixels = images.batch * images.rows * images.pixels.columns
    return Images.dense(count, pixels // count, 1, images.pixels.channels)


def _least_rows(output: Tensor, channels: int) -> int | None:
    return max(1, static_size(output) // channels) if output.dynamic_axes else None
