"""Lower reductions. Each run of reduced axes takes one launch, or two if it is long."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from interp.codegen.emit.types import BOOL, INT32, INT64, UINT8, NotNative
from interp.codegen.kernels.folds import Extreme, Total
from interp.codegen.kernels.reduce import Fold, Reduction, Stage
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.chains import can_emit
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, temporary
from interp.codegen.target import Target
from interp.ir import Array, DType, Shape, Tensor
from interp.ops.reduction import FindExtreme, Reduce

_VECTORS_AT_ONCE = 4
# Chunks are what threads share. They follow from the shape alone, so results do too.
_CHUNK_ELEMENTS = 1 << 15
_LEAST_CHUNK_ROWS = 64
_POSITION_BITS = {INT32: 23, INT64: 31}
_NO_CONSTANTS = np.zeros(0)


@lowers(Reduce)
def lower_reduce(site: Site, plan: Reduce) -> list[Launch]:
    x, dtypes = site.input(0), (plan.accumulator,) * (1 + len(plan.terms))
    if plan.finish and not can_emit(plan.finish, dtypes, site.target):
        raise NotNative(plan.finish)
    inputs, partials = (_stored(x.dtype),), (_stored(plan.accumulator),)
    fold = Total(plan.combination, inputs, partials, plan.finish, len(plan.terms))
    outputs = [At(site.output)]
    return fold_launches(site.target, fold, x, x.shape, plan.axes, outputs, plan.typed_terms)


@lowers(FindExtreme)
def lower_find_extreme(site: Site, plan: FindExtreme) -> list[Launch]:
    x, y = site.input(0), site.output
    length = x.shape[plan.axis]
    key = INT32 if x.dtype.itemsize == 1 and length <= 1 << _POSITION_BITS[INT32] else INT64
    bits = _POSITION_BITS[key]
    if x.dtype == INT64 or length > 1 << bits:
        raise NotNative("no integer holds both a value and a position")
    fold = Extreme("maximum", (_stored(x.dtype),), (key,), plan.largest, bits, y.dtype)
    return fold_launches(site.target, fold, x, x.shape, (plan.axis,), [At(y)])


def fold_launches(
    target: Target,
    fold: Fold,
    x: Tensor,
    shape: Shape,
    axes: Shape,
    outputs: Sequence[At],
    constants: Array = _NO_CONSTANTS,
) -> list[Launch]:
    """Reduce `x`, seen in `shape`, along `axes`."""
    # A kernel takes as many planes to write as there are partial results.
    assert len(outputs) == len(fold.partials)
    launches: list[Launch] = []
    planes, pending = [At(x)], _runs(shape, axes)
    while pending:
        outer, length, width = pending.pop(0)
        chunk = max(_LEAST_CHUNK_ROWS, row_lanes(_CHUNK_ELEMENTS // width + 1, _CHUNK_ELEMENTS))
        chunk = chunk if length > 2 * chunk else length
        chunks = -(-length // chunk)
        if chunks > 1:
            pending.insert(0, (outer, chunks, width))
        kernel = _kernel(target, fold, Stage(not launches, not pending), chunk, width)
        partials = [At(temporary((outer, chunks, width), dtype)) for dtype in fold.partials]
        written = partials if pending else list(outputs)
        sizes, pointers = (length, chunk, chunks, width), (constant(constants), *planes, *written)
        blocks = -(-width // kernel.columns)
        cycles = outer * blocks * (20 + length / kernel.rows * 4 * len(fold.partials))
        launches.append(Launch(kernel, (*sizes, *pointers), outer * chunks, cycles, blocks))
        planes = written
    return launches


def _runs(shape: Shape, axes: Shape) -> list[tuple[int, int, int]]:
    """[outer, length, width] for each run of neighbouring reduced axes, from the first on."""
    runs, outer, width = [], 1, math.prod(shape)
    # An axis of 1 between two reduced axes need not part them.
    spans = [(i in axes, n) for i, n in enumerate(shape) if n != 1 or i in axes]
    for is_reduced, run in itertools.groupby(spans, key=lambda span: span[0]):
        size = math.prod(n for _, n in run)
        width //= size
        if is_reduced:
            runs.append((outer, size, width))
        else:
            outer *= size
    return [run for run in runs if run[1] > 1] or runs[:1] or [(1, 1, outer)]


def _kernel(target: Target, fold: Fold, stage: Stage, length: int, width: int) -> Reduction:
    lanes = _VECTORS_AT_ONCE * target.vector_bytes // max(4, fold.partials[0].itemsize)
    if width >= lanes:
        return Reduction(fold, stage, lanes, 1)
    rows = row_lanes(length, row_lanes(lanes // width, lanes)) if stage.is_first else 1
    return Reduction(fold, stage, width, rows)


def _stored(dtype: DType) -> DType:
    return UINT8 if dtype == BOOL else dtype
