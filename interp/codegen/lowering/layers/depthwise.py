"""Lower depthwise convolutions."""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cker.strided import View
from cker.summation import HybridArithmetic
from cker.window import Window
from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.layers.depthwise import Depthwise, split_tiles
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import Tile
from interp.codegen.launch import Argument, At, Launch, Sweep
from interp.codegen.lowering.layers import tiling
from interp.codegen.lowering.layers.convolution import convolution_launches
from interp.codegen.lowering.layers.epilogue import Ending
from interp.codegen.lowering.layers.finish import Quads, Summing, summing_of
from interp.codegen.lowering.layers.operands import behind_padding, source_of, stored_zero
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, blank_constant, constant, constant_data, temporary
from interp.codegen.lowering.strided import Strided
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.linear import DepthwiseConvolution

# A tile is unrolled over its window, so these bound its code.
_MOST_TAPS = 1024
_MOST_PRODUCTS = 360
_MOST_EDGE_TILES = 4
_MOST_CELL_VECTORS = 5


@lowers(DepthwiseConvolution)
def lower_depthwise(site: Site, plan: DepthwiseConvolution) -> list[Launch]:
    weights = np.moveaxis(constant_data(site.input(1)), (3, 0), (0, 3))
    if site.input(0).shape[-1] == 1:
        return convolution_launches(site, plan, plan.window, weights, groups=1)
    if plan.depth > _MOST_TAPS:
        raise NotNative(plan.window)
    x, window, _ = behind_padding(
        site, site.input(0), plan.window, stored_zero(plan.arithmetic), False
    )
    # Padding is a constant row, so a hybrid's zero has to be the same for every sample.
    is_hybrid = isinstance(plan.arithmetic, HybridArithmetic)
    summing = summing_of(
        site, plan.arithmetic, x, weights, Quads.NEVER if is_hybrid else Quads.IF_EXACT
    )
    is_signed = summing.product is Product.SIGNED_QUADS and x.dtype == np.int8
    if is_signed and site.target.is_microcontroller:
        summing = summing._replace(product=Product.SINGLES)
    source = source_of(site, x, plan.arithmetic, summing.product, x.size // x.shape[0])
    repeated, repeating = _repeat_channels(site, source.tensor, len(weights))
    ending = Ending.fusing(site, summing, source.samples)

    _, source_rows, columns, channels = repeated.shape
    images, rows, output_columns, _ = site.output.shape
    if rows == source_rows == window.size[0] == 1:
        # Lines pack rows together, so a signal that runs along the width is stood upright.
        source_rows, columns, rows, output_columns = columns, 1, output_columns, 1
        window = Window(*(pair[::-1] for pair in window))
    plainest = Depthwise(
        summing.product,
        repeated.dtype,
        columns,
        channels,
        window,
        output_columns,
        Tile(1, 1, 1),
        1,
        True,
        ending.epilogue(channels),
    )
    kernel, cycles = _ranked_variants(plainest, rows, site.target)[: site.tile_rank + 1][-1]
    kernel = replace(kernel, epilogue=ending.epilogue(kernel.cell_channels))

    padding = np.full(columns * channels, source.zero, repeated.dtype)
    layout = (tuple(kernel.lines.patterns), kernel.weight_stride)
    arguments: tuple[Argument, ...] = (
        At(repeated),
        source_rows,
        constant(padding),
        site.packed(layout, lambda: _pack(summing, kernel)),
        rows,
        *ending.arguments(kernel.epilogue, range(channels)),
    )
    tasks = images * -(-rows // kernel.tile.rows)
    made = Sweep.over_rows(
        ending.output, site.output.size // images, output_columns * channels, rows, kernel.tile.rows
    )
    read = Sweep.over_rows(
        repeated, repeated.size // images, columns * channels, rows, kernel.tile.rows, window
    )
    sweeps = (made, read, *ending.sweeps(made))
    launch = Launch(
        kernel, arguments, tasks, images * cycles, sweeps=sweeps, border_bytes=padding.nbytes
    )
    return [*source.launches, *repeating, launch]


def _repeat_channels(site: Site, x: Tensor, channels: int) -> tuple[Tensor, list[Launch]]:
    """With a depth multiplier, each output channel gets an input channel of its own."""
    if x.shape[-1] == channels:
        return x, []
    repeated, shape = (
        temporary((*x.shape[:-1], channels), x.dtype),
        (x.size, channels // x.shape[-1]),
    )
    source = Strided(x, View.dense((x.size, 1)).broadcast_to(shape))
    return repeated, [map_launch(site.target, [source], Strided(repeated, View.dense(shape)))]


def _pack(summing: Summing, kernel: Depthwise) -> At:
    """A row of initial sums, then a row of words for each pattern of taps and window column."""
    product, patterns, stride = kernel.product, kernel.lines.patterns, kernel.weight_stride
    channels = np.arange(stride) % kernel.channels
    taps = summing.weights.reshape(kernel.channels, *kernel.window.size)[channels]
    start = stride * product.word.itemsize
    size = start + (kernel.weight_rows - 1) * stride * product.weight_word.itemsize
    pointer, data = blank_constant((size,), np.uint8)
    data[:start].view(product.word)[:] = summing.initial[channels]
    words = data[start:].view(product.weight).reshape(len(patterns), -1, stride, product.group)
    for word, pattern in zip(words, patterns):
        for position, row in enumerate(pattern):
            if row is not None:
                word[..., position] = taps[:, row].T
    return pointer


@functools.lru_cache(1024)
def _ranked_variants(kernel: Depthwise, rows: int, target: Target) -> list[tuple[Depthwise, float]]:
    estimates = ((k, _cycles(k, rows, target)) for k in _variants(kernel, rows, target))
    return sorted(estimates, key=lambda estimate: estimate[1])[: tiling.TILE_RANKS]


def _variants(kernel: Depthwise, rows: int, target: Target) -> Iterator[Depthwise]:
    window, outputs = kernel.window, kernel.output_columns
    # Taller tiles take more lines, and more patterns of weights.
    heights = (1,) if target.is_microcontroller else (1, 2, 4)
    for (pixels, vectors), tile_rows in itertools.product(_cells(kernel, target), heights):
        products = tile_rows * vectors * math.prod(window.size) // kernel.product.group + 1
        most = min(target.registers // 2 // (tile_rows * vectors), _MOST_PRODUCTS // products)
        if tile_rows > 1 and (tile_rows > rows or not most):
            continue
        most = min(max(most, 1), outputs // pixels)
        for columns in {tiling.even_share(outputs // pixels, n) for n in range(1, most + 1)}:
            _, edges = split_tiles(window, kernel.columns, outputs, columns)
            reads_source = kernel.product.group == 1 and pixels == 1
            is_staged = not reads_source or len(edges) > _MOST_EDGE_TILES
            tile = Tile(tile_rows, columns, vectors)
            yield replace(kernel, tile=tile, cell_pixels=pixels, is_staged=is_staged)


def _cells(kernel: Depthwise, target: Target) -> Iterator[tuple[int, int]]:
    """The pixels and the vectors that a cell may have."""
    yield from ((1, n) for n in (1, 2) if n == 1 or kernel.channels >= n * target.lanes)
    pixels = target.lanes // math.gcd(target.lanes, kernel.channels)
    vectors = pixels * kernel.channels // target.lanes
    is_contiguous = kernel.window.stride[1] == 1 and 1 < pixels <= kernel.output_columns
    # Cells of several pixels are staged, for which a microcontroller has no memory to spare.
    if is_contiguous and vectors <= _MOST_CELL_VECTORS and not target.is_microcontroller:
        yield pixels, vectors


def _cycles(kernel: Depthwise, rows: int, target: Target) -> float:
    tile, window, lines = kernel.tile, kernel.window, kernel.lines
    totals = tile.pixels * tile.vectors
    products = sum(map(len, lines.uses)) * window.size[1] * tile.columns * tile.vectors
    span = (tile.columns - 1) * kernel.cell_pixels * window.stride[1] + window.extent[1]
    loads = len(lines.uses) * min(span, tile.columns * window.size[1]) * tile.vectors
    loads += 0 if kernel.holds_weights(target) else kernel.weight_rows * tile.vectors
    multiplying = products / tiling.MULTIPLIES_PER_CYCLE
    issuing = (products + totals * kernel.epilogue.cost) / tiling.INSTRUCTIONS_PER_CYCLE
    # Single vectors cost more: they are stored in parts, and use half of what a cache fetches.
    per_tile = max(multiplying, issuing) + 0.3 * loads + 0.2 * totals / tile.vectors + 2
    blocks = -(-kernel.cell_channels // (tile.vectors * target.lanes))
    tiles = blocks * -(-kernel.output_columns // (tile.columns * kernel.cell_pixels))
    # Each line is fetched afresh for each strip, and perhaps staged.
    line_vectors = len(lines.uses) * kernel.columns * kernel.channels / target.lanes
    fetching = line_vectors * (1.5 if kernel.is_staged else target.vector_bytes / 64)
    return -(-rows // tile.rows) * (20 + tiles * per_tile + fetching)
