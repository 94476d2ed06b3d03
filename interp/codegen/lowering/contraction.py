"""Lower one sum of products over a window, with weights that are constant, to the contraction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cker.summation import Arithmetic
from cker.window import Window
from interp.codegen.emit.types import INT32
from interp.codegen.kernels.contraction import Contraction, depth_of
from interp.codegen.kernels.finish import Clamped
from interp.codegen.kernels.products import Product
from interp.codegen.kernels.staging import Pixels, Stager
from interp.codegen.launch import POINT, Argument, At, Launch, Sweep
from interp.codegen.lowering.epilogue import Ending
from interp.codegen.lowering.finish import Summing
from interp.codegen.lowering.operands import Source, source_of
from interp.codegen.lowering.panels import pack
from interp.codegen.lowering.site import Site, static_size, temporary
from interp.codegen.lowering.sparse import sparse_launch
from interp.codegen.lowering.tiling import Workload, choose_tile, streaming_cycles
from interp.codegen.lowering.winograd import winograd_options
from interp.codegen.target import Target
from interp.ir import Array, DType, Tensor
from interp.ops.activation import UNBOUNDED

# A dynamic number of rows gets tiles for the least that it can be, and others for many.
_MANY_ROWS = 48


class Images(NamedTuple):
    """Where a batch of images lies in a tensor, in elements."""

    batch: int
    rows: int
    pixels: Pixels
    stride: int
    offset: int = 0

    @classmethod
    def dense(cls, count: int, rows: int, columns: int, channels: int) -> Images:
        return cls(count, rows, Pixels.dense(columns, channels), rows * columns * channels)

    def channels(self, channels: range) -> Images:
        pixels = self.pixels._replace(channels=len(channels))
        return self._replace(pixels=pixels, offset=self.offset + channels.start)

    def every(self, strides: tuple[int, ...], first: tuple[int, ...] = (0, 0)) -> Images:
        """The pixels on a grid."""
        columns, channels, pixel_stride, row_stride = self.pixels
        columns = len(range(first[1], columns, strides[1]))
        pixels = Pixels(columns, channels, pixel_stride * strides[1], row_stride * strides[0])
        offset = self.offset + first[0] * row_stride + first[1] * pixel_stride
        return Images(
            self.batch, len(range(first[0], self.rows, strides[0])), pixels, self.stride, offset
        )


@dataclass(frozen=True)
class Part:
    """What one launch computes: all of an operation, or a group or a phase of it."""

    source: Images
    output: Images
    window: Window
    weights: Array
    """(outputs, height, width, inputs)."""
    channels: range
    """Which of the operation's output channels these are."""
    mirror: int | None = None
    least_rows: int | None = None
    """If the number of rows is dynamic, what it is a multiple of."""
    sample_rows: bool = False


def least_rows(output: Tensor, channels: int) -> int | None:
    return max(1, static_size(output) // channels) if output.dynamic_axes else None


def part_launches(
    site: Site,
    arithmetic: Arithmetic,
    x: Tensor,
    sample: int,
    summing: Summing,
    parts: Sequence[Part],
) -> list[Launch]:
    """A hybrid quantises each `sample` elements of `x` on their own."""
    source = source_of(site, x, arithmetic, summing.product, sample)
    ending = Ending.fusing(site, summing, source.samples)
    launches = list(source.launches)
    for part in parts:
        corrections = None
        if summing.correction:
            corrections = temporary(
                (part.output.batch, part.output.rows, part.output.pixels.columns, 1), INT32
            )
            launches.append(_correction_launch(site, part, source, summing, corrections))
        launches.append(_launch(site, part, source, ending, corrections))
    return launches


def _correction_launch(
    site: Site, part: Part, source: Source, summing: Summing, output: Tensor
) -> Launch:
    """The part's window again, with one output channel whose weights all are the correction."""
    weights = np.full((1, *part.weights.shape[1:]), summing.correction)
    plain = Summing(summing.product, weights, np.zeros(1, INT32), Clamped(INT32, UNBOUNDED))
    part = replace(part, output=Images.dense(*output.shape), weights=weights, channels=range(1))
    return _launch(site, part, source, Ending(site, plain, output))


def _launch(
    site: Site, part: Part, source: Source, ending: Ending, corrections: Tensor | None = None
) -> Launch:
    summing = ending.summing
    rows, target = part.output.rows, site.target
    planned_rows = [rows] if part.least_rows is None else _row_counts(part.least_rows)
    options = [_kernel(target, part, source, ending, count) for count in planned_rows]
    spares = tuple(kernel for kernel, _ in options)
    options += winograd_options(spares[0], rows, target)
    kernel, cycles = min(
        ((k, cycles * -(-rows // k.strip_rows)) for k, cycles in options if k.strip_rows <= rows),
        key=lambda option: option[1],
    )
    is_matrix = part.window == POINT and part.source == Images.dense(
        1, rows, 1, part.weights[0].size
    )
    if is_matrix and len(part.channels) == len(summing.weights):
        least = part.least_rows or rows
        if sparse := sparse_launch(site, source.tensor, ending, rows, least, cycles / rows):
            return sparse
    initial = summing.initial[part.channels.start : part.channels.stop]
    layout = (kernel.product, kernel.panel_words, kernel.depth.runs, kernel.tile[2:])
    panels = site.packed(
        ("panels", part.channels, layout), lambda: pack(kernel, part.weights, initial)
    )
    arguments: tuple[Argument, ...] = (
        At(source.tensor, part.source.offset),
        part.source.rows,
        part.source.stride,
        source.zero + summing.product.offset(source.tensor.dtype),
        panels,
        rows,
        part.output.stride,
        *([At(corrections)] if corrections else []),
        *ending.arguments(kernel.epilogue, part.channels, part.output.offset),
    )
    images = part.output.batch
    tasks = images * -(-rows // kernel.strip_rows)
    sweeps: tuple[Sweep, ...] = ()
    is_whole = part.output.pixels.is_dense and images * part.output.stride == ending.output.size
    # A mirrored border reads rows from beyond those that its window spans.
    if is_whole and part.mirror is None:
        made = Sweep.over_rows(
            ending.output,
            part.output.stride,
            part.output.pixels.row_stride,
            rows,
            kernel.strip_rows,
        )
        read = Sweep.over_rows(
            source.tensor,
            part.source.stride,
            part.source.pixels.row_stride,
            rows,
            kernel.strip_rows,
            part.window,
        )
        sweeps = (made, read, *ending.sweeps(made))
        if corrections:
            columns = part.output.pixels.columns
            sweeps += (
                Sweep.over_rows(corrections, rows * columns, columns, rows, kernel.strip_rows),
            )
    return Launch(
        kernel, arguments, tasks, images * cycles, kernel.panels, spares[1:] and spares, sweeps
    )


def _row_counts(least: int) -> list[int]:
    return [least] if least >= _MANY_ROWS // 8 else [least, _MANY_ROWS]


def _kernel(
    target: Target, part: Part, source: Source, ending: Ending, rows: int
) -> tuple[Contraction, float]:
    """The kernel for an output of that many rows, and the cycles that one of its strips takes."""
    summing = ending.summing
    product, output = summing.product, part.output.pixels
    epilogue = ending.epilogue(len(part.channels))
    stager = _stager(part, source.tensor.dtype, product)
    while True:
        depth = depth_of(part.window, stager.staged if stager else part.source.pixels)
        joins = output.has_dense_rows and not part.sample_rows
        work = Workload(
            product,
            depth,
            rows,
            output.columns,
            output.channels,
            epilogue.cost,
            joins,
            not summing.correction,
        )
        tile, cycles = choose_tile(work, target)
        # Integer words may reach past a run, which is safe only within the staging buffer.
        if stager or product is Product.FLOATS or depth.run % (tile.fold * product.group) == 0:
            break
        stager = Stager(product, source.tensor.dtype, part.source.pixels, 0, 0, False)
    kernel = Contraction(
        product,
        part.source.pixels,
        stager,
        part.window,
        output,
        tile,
        target.lanes,
        1,
        epilogue,
        part.sample_rows,
        bool(summing.correction),
    )
    strips = _band_strips(kernel, target)
    if part.least_rows is None:
        strips = min(strips, 1 << (-(-rows // tile.rows) - 1).bit_length())
    cycles += streaming_cycles(4 * kernel.panels * kernel.panel_words, target)
    return replace(kernel, band_strips=strips), cycles / -(-rows // tile.rows)


def _stager(part: Part, dtype: DType, product: Product) -> Stager | None:
    window, source, output = part.window, part.source, part.output
    (top, left), sizes = window.padding, (output.rows, output.pixels.columns)
    height, width = ((n - 1) * s + k for n, s, k in zip(sizes, window.stride, window.extent))
    right = max(0, width - left - source.pixels.columns)
    has_row_padding = top > 0 or height > source.rows
    stager = Stager(product, dtype, source.pixels, left, right, has_row_padding, part.mirror)
    return stager if stager.is_padded or dtype != product.operand else None


def _band_strips(kernel: Contraction, target: Target) -> int:
    """A band stays in the first cache if the weights can too. If not, it spreads their cost."""
    if target.is_microcontroller:
        return 1
    fits = kernel.panels * kernel.panel_words * 4 <= target.level1_bytes
    budget = target.level1_bytes // 2 if fits else target.level2_bytes // 4
    row_bytes = kernel.operands.row_stride * kernel.product.operand.itemsize
    rows = (budget // row_bytes - kernel.window.extent[0]) // kernel.window.stride[0] + 1
    # Neighbouring bands both stage the rows that their windows share.
    return max(1, max(rows, 2 * (kernel.window.extent[0] - 1)) // kernel.tile.rows)
