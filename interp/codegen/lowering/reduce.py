"""Lower reductions. Each run of reduced axes takes one launch, or two if it is long."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from interp.codegen.emit.types import BOOL, INT32, INT64, UINT8, NotNative
from interp.codegen.kernels.cumulative_sum import RunningSum
from interp.codegen.kernels.folds import Extreme, Total
from interp.codegen.kernels.reduce import Fold, Reduction, Stage
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import Argument, At, Launch, Sweep
from interp.codegen.lowering.chains import can_emit
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, temporary
from interp.codegen.target import Target
from interp.ir import Array, DType, Shape, Tensor
from interp.ops.reduction import CumulativeSum, FindExtreme, Reduce

_VECTORS_AT_ONCE = 4
_CHUNK_ELEMENTS = 1 << 15
_LEAST_CHUNK_ROWS = 64
_POSITION_BITS = {INT32: 23, INT64: 31}
_NO_CONSTANTS = np.zeros(0)


class _Run(NamedTuple):
    """A tensor seen as three axes, of which the middle one is reduced."""

    outer: int
    length: int
    width: int

    @property
    def chunk(self) -> int:
        """The rows of one task. They follow from the shape alone, so results do too."""
        rows = row_lanes(_CHUNK_ELEMENTS // self.width + 1, _CHUNK_ELEMENTS)
        rows = max(rows, _LEAST_CHUNK_ROWS)
        return rows if self.length > 2 * rows else self.length

    @property
    def chunks(self) -> int:
        return -(-self.length // self.chunk)

    @property
    def tasks(self) -> int:
        return self.outer * self.chunks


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


@lowers(CumulativeSum)
def lower_cumulative_sum(site: Site, plan: CumulativeSum) -> list[Launch]:
    x, y, (outer, length, width) = site.input(0), site.output, plan.shape
    lanes = row_lanes(width, 2 * site.target.lanes)
    first, step = ((length - 1) * width, -width) if plan.reverse else (0, width)
    kernel, blocks = (
        RunningSum(x.dtype, plan.accumulator, plan.exclusive, lanes),
        -(-width // lanes),
    )
    arguments = (At(x, first), At(y, first), length, width, step)
    return [Launch(kernel, arguments, outer, 4 * outer * length * blocks, blocks)]


def fold_launches(
    target: Target,
    fold: Fold,
    x: Tensor,
    shape: Shape,
    axes: Shape,
    outputs: Sequence[At],
    constants: Array = _NO_CONSTANTS,
) -> list[Launch]:
    """Reduce `x`, seen in `shape`, along `axes`. There is an output for each partial result."""
    launches: list[Launch] = []
    planes, pending = [At(x)], _runs(shape, axes)
    while pending:
        run = pending.pop(0)
        if run.chunks > 1:
            pending.insert(0, run._replace(length=run.chunks))
        kernel = _kernel(target, fold, Stage(not launches, not pending), run)
        partials = [At(temporary((run.tasks, run.width), dtype)) for dtype in fold.partials]
        written = partials if pending else list(outputs)
        launches.append(_launch(kernel, run, constant(constants), planes, written))
        planes = written
    return launches


def _runs(shape: Shape, axes: Shape) -> list[_Run]:
    """Each run of neighbouring reduced axes, from the first on."""
    runs, outer, width = [], 1, math.prod(shape)
    # An axis of 1 between two reduced axes need not part them.
    spans = [(i in axes, n) for i, n in enumerate(shape) if n != 1 or i in axes]
    for is_reduced, run in itertools.groupby(spans, key=lambda span: span[0]):
        size = math.prod(n for _, n in run)
        width //= size
        if is_reduced:
            runs.append(_Run(outer, size, width))
        else:
            outer *= size
    return [run for run in runs if run.length > 1] or runs[:1] or [_Run(1, 1, outer)]


def _kernel(target: Target, fold: Fold, stage: Stage, run: _Run) -> Reduction:
    lanes = _VECTORS_AT_ONCE * target.vector_bytes // max(4, fold.partials[0].itemsize)
    if run.width >= lanes:
        return Reduction(fold, stage, lanes, 1)
    rows = row_lanes(run.chunk, row_lanes(lanes // run.width, lanes)) if stage.is_first else 1
    return Reduction(fold, stage, run.width, rows)


def _launch(
    kernel: Reduction, run: _Run, constants: At, read: list[At], written: list[At]
) -> Launch:
    arguments: list[Argument] = [run.length, run.chunk, run.chunks, run.width, constants]
    blocks = -(-run.width // kernel.columns)
    cycles = run.tasks * blocks * (8 + run.chunk / kernel.rows * 3 * len(written))
    x, y = read[0].tensor, written[0].tensor
    sweeps: tuple[Sweep, ...] = ()
    # With sweeps, each chunk is reduced while its producer still has it in the cache.
    if kernel.stage.is_first and y.size == run.tasks * run.width:
        chunks = Sweep.over_rows(x, run.length * run.width, run.chunk * run.width, run.chunks, 1)
        # A short last chunk reaches back to fill a vector.
        lead = (kernel.rows - 1) * run.width
        chunks = chunks._replace(lead=lead, extent=chunks.extent + lead)
        sweeps = (Sweep.over_rows(y, y.size, run.width, run.tasks, 1), chunks)
    return Launch(kernel, (*arguments, *read, *written), run.tasks, cycles, blocks, sweeps=sweeps)


def _stored(dtype: DType) -> DType:
    return UINT8 if dtype == BOOL else dtype
