"""Lower resizes."""

import math
from dataclasses import replace

import numpy as np

from cker.resize import Neighbours
from interp.codegen.emit.types import UINT8
from interp.codegen.kernels.resize import Resample
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.span import Span
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, temporary
from interp.codegen.target import Target
from interp.ir import Array, Shape, Tensor
from interp.ops.resize import ResizeBilinear, ResizeNearest

_CYCLES_TO_COPY = 1.5
_CYCLES_TO_BLEND = 5
_NO_FRACTIONS = (np.zeros(0),) * 2


@lowers(ResizeNearest)
def lower_nearest(site: Site, plan: ResizeNearest) -> list[Launch]:
    return [_pick(site.target, site.input(0), site.output, plan.rows, plan.columns)]


@lowers(ResizeBilinear)
def lower_bilinear(site: Site, plan: ResizeBilinear) -> list[Launch]:
    x, y, target = site.input(0), site.output, site.target
    (images, source_rows, _, channels), (_, rows, columns, _) = x.shape, y.shape
    # Where channels fill vectors badly, it pays to lay out each source row's left and right
    # neighbours first, and then to blend whole rows.
    idle_vectors = -(-channels // row_lanes(channels, target.lanes)) - channels / target.lanes
    if rows * idle_vectors * _CYCLES_TO_BLEND <= 4 * source_rows * _CYCLES_TO_COPY:
        return [_blend(target, x, x.shape, y, plan)]
    lower, upper, fraction = plan.columns
    sides = temporary((images, source_rows, 2 * columns, channels), x.dtype)
    whole_rows = Neighbours(np.array([0]), np.array([1]), fraction.repeat(channels))
    shape = (images, source_rows, 2, columns * channels)
    return [
        _pick(target, x, sides, np.arange(source_rows), np.concatenate([lower, upper])),
        _blend(target, sides, shape, y, replace(plan, columns=whole_rows)),
    ]


def _pick(target: Target, x: Tensor, y: Tensor, rows: Array, columns: Array) -> Launch:
    pixel_bytes = x.shape[3] * x.dtype.itemsize
    kernel = Resample(UINT8, Span.of(pixel_bytes, target.vector_bytes))
    return _launch(kernel, x, (*x.shape[:3], pixel_bytes), y, rows, columns)


def _blend(target: Target, x: Tensor, shape: Shape, y: Tensor, plan: ResizeBilinear) -> Launch:
    rows, columns = plan.rows, plan.columns
    for_each_channel = len(columns.fraction) != len(columns.lower)
    kernel = Resample(x.dtype, Span.of(shape[3], target.lanes), plan.blend, for_each_channel)
    row_pairs, column_pairs = (np.stack([axis.lower, axis.upper], 1) for axis in (rows, columns))
    return _launch(kernel, x, shape, y, row_pairs, column_pairs, (rows.fraction, columns.fraction))


def _launch(
    kernel: Resample,
    x: Tensor,
    shape: Shape,
    y: Tensor,
    rows: Array,
    columns: Array,
    fractions: tuple[Array, ...] = _NO_FRACTIONS,
) -> Launch:
    """`shape` is that of `x` in the kernel's elements."""
    images, _, source_columns, channels = shape
    offsets = rows.astype(np.int64) * source_columns * channels, columns.astype(np.int64) * channels
    sizes, tables = (len(rows), len(columns), channels), map(constant, (*offsets, *fractions))
    vectors = images * len(rows) * len(columns) * -(-channels // kernel.span.lanes)
    cycles = vectors * (_CYCLES_TO_BLEND if kernel.blend else _CYCLES_TO_COPY)
    arguments = (At(x), math.prod(shape[1:]), At(y), *sizes)
    sweeps = (Sweep.over_rows(y, y.size // images, y.size // images // len(rows), len(rows), 1),)
    return Launch(kernel, (*arguments, *tables), images * len(rows), cycles, sweeps=sweeps)
