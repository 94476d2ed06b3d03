"""Where Winograd's method applies, and what it would cost there."""

from collections.abc import Iterator
from dataclasses import replace

from interp.codegen.kernels.layers import winograd_transforms as schemes
from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import Depth
from interp.codegen.kernels.layers.winograd import Winograd
from interp.codegen.kernels.layers.winograd_transforms import Scheme
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.lowering.layers.tiling import (
    Workload,
    choose_tile,
    even_share,
    runner_up,
    streaming_cycles,
)
from interp.codegen.target import Target

# Transformed weights are several times as large. Past this, memory counts for more than time.
_LARGEST_WEIGHTS = 5 << 20
# An integer sum is made four times as large, and must not overflow then: 4 * 9 * 255 * 255 each.
_MOST_INTEGER_CHANNELS = 917


def winograd_options(
    direct: Contraction, rows: int, target: Target, tile_rank: int
) -> Iterator[tuple[Winograd, float]]:
    """Kernels that can stand in for `direct`, each with the cycles that one of its strips takes."""
    window, channels = direct.window, direct.source.channels
    has_bytes = direct.stager is not None and direct.stager.dtype.itemsize == 1
    if window.stride != (1, 1) or window.dilation != (1, 1) or target.is_microcontroller:
        return
    if direct.product is Product.FLOATS:
        candidates = [schemes.SMALL, schemes.LARGE, schemes.WIDE]
    elif direct.product is Product.PAIRS and has_bytes and channels <= _MOST_INTEGER_CHANNELS:
        candidates = [schemes.SMALL]
    else:
        return
    for scheme in candidates:
        weight_bytes = (
            scheme.inputs**2 * channels * direct.output.channels * direct.product.weight.itemsize
        )
        fits = (
            min(rows, direct.output.columns) >= scheme.outputs and weight_bytes <= _LARGEST_WEIGHTS
        )
        if window.size == (scheme.taps, scheme.taps) and fits:
            yield _option(direct, scheme, rows, weight_bytes, target, tile_rank)


def _option(
    direct: Contraction,
    scheme: Scheme,
    rows: int,
    weight_bytes: int,
    target: Target,
    tile_rank: int,
) -> tuple[Winograd, float]:
    inputs, outputs, planes = direct.source.channels, direct.output.channels, scheme.inputs**2
    strips, across = -(-rows // scheme.outputs), -(-direct.output.columns // scheme.outputs)
    patch_bytes = planes * inputs * direct.product.operand.itemsize
    # Small weights stay in the cache beside a small chunk. Large ones are read for each chunk.
    is_small = weight_bytes <= target.level2_bytes // 2
    most = max(12, target.level2_bytes // (8 if is_small else 2) // patch_bytes)
    band_strips = even_share(strips, max(1, 2 * most // across))
    chunk = even_share(band_strips * across, most)
    work = Workload(direct.product, Depth(inputs), chunk, 1, outputs, finish_cost=2)
    tile, (_, multiplying) = runner_up(work, target, tile_rank), choose_tile(work, target)
    direct = replace(direct, tile=tile, band_strips=band_strips, halving=None)
    kernel = Winograd(**vars(direct), scheme=scheme, chunk=chunk)

    lanes = target.vector_bytes // direct.product.operand.itemsize
    input_vectors = -(-inputs // row_lanes(inputs, lanes))
    output_vectors = -(-outputs // target.lanes)
    per_cell = 1 + scheme.inputs / 4
    finishing = scheme.outputs**2 * direct.epilogue.cost / 4
    transforming = (
        planes * per_cell * input_vectors + (planes * per_cell * 0.7 + finishing) * output_vectors
    )
    per_chunk = planes * multiplying + chunk * transforming + streaming_cycles(weight_bytes, target)
    return kernel, per_chunk * across / chunk
