"""Lower convolutions, with one part for each group."""

from dataclasses import replace

from cker.summation import HybridArithmetic
from cker.window import Window
from interp.codegen.launch import POINT, Launch
from interp.codegen.lowering.layers.contraction import part_launches
from interp.codegen.lowering.layers.finish import Quads, summing_of
from interp.codegen.lowering.layers.operands import behind_padding, stored_zero
from interp.codegen.lowering.layers.parts import Images, Part, least_rows
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data
from interp.ir import Array
from interp.ops import linear


@lowers(linear.Convolution)
def lower_convolution(site: Site, plan: linear.Convolution) -> list[Launch]:
    return convolution_launches(site, plan, plan.window, constant_data(site.input(1)), plan.groups)


def convolution_launches(
    site: Site, plan: linear.Contraction, window: Window, weights: Array, groups: int
) -> list[Launch]:
    x, window, mirror = behind_padding(
        site, site.input(0), window, stored_zero(plan.arithmetic), True
    )
    # Winograd's method saves more than capping does, and takes int16 operands.
    suits_winograd = window[:3] == ((3, 3), (1, 1), (1, 1))
    quads = Quads.WITH_CORRECTION if suits_winograd else Quads.WITH_SURPLUS
    summing = summing_of(site, plan.arithmetic, x, weights, quads)
    source, output = Images.dense(*x.shape), Images.dense(*site.output.shape)
    multiple = None
    grid = source.every(window.stride)
    is_pointwise = window.size == (1, 1) and not any(window.padding)
    if is_pointwise and (grid.rows, grid.pixels.columns) == (output.rows, output.pixels.columns):
        source, window = grid, POINT
        if source == Images.dense(*x.shape):
            keeps_images = isinstance(plan.arithmetic, HybridArithmetic)
            source, output = (_as_column(images, keeps_images) for images in (source, output))
            multiple = None if keeps_images else least_rows(site.output, len(weights))

    inputs, outputs = weights.shape[-1], len(weights) // groups
    parts = []
    for group in range(groups):
        made = range(group * outputs, (group + 1) * outputs)
        read = range(group * inputs, (group + 1) * inputs)
        filters = summing.weights[made.start : made.stop]
        part = Part(source.channels(read), output.channels(made), window, filters, made)
        parts.append(replace(part, mirror=mirror, least_rows=multiple))
    return part_launches(site, plan.arithmetic, x, x.size // x.shape[0], summing, parts)


def _as_column(images: Images, keeps_images: bool) -> Images:
    """All pixels one below the other, so that tiles need not fit the image's width."""
    count = images.batch if keeps_images else 1
    pixels = images.batch * images.rows * images.pixels.columns
    return Images.dense(count, pixels // count, 1, images.pixels.channels)
