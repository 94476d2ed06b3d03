"""Lower pooling."""

import math

import numpy as np

from cker.arithmetic import clamped
from cker.reduce_window import Spread, WindowReduction
from cker.reduction import identity
from cker.window import Window
from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.pool import Pool
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.ops import pool
from interp.ops.plan import MOST_TRACED_TURNS

_VECTORS_AT_ONCE = 4


@lowers(pool.Pool)
def lower_pool(site: Site, plan: pool.Pool) -> list[Launch]:
    x, y = site.input(0), site.output
    (images, source_rows, columns, channels), (_, rows, output_columns, _) = x.shape, y.shape
    cells = plan.cells
    if _is_better_by_rows(site, plan):
        return _maximum_of_rows(site, plan)
    sums_integers = plan.statistic == "mean" and x.dtype.kind != "f"
    if sums_integers and cells * 2 ** np.iinfo(x.dtype).bits >= 2**31:
        raise NotNative("sums of more than 32 bits")
    lanes = row_lanes(channels, _VECTORS_AT_ONCE * site.target.lanes)
    if channels < site.target.lanes:
        lanes = 1 << (channels - 1).bit_length()
    kernel = Pool(
        x.dtype, columns, channels, plan.window, output_columns, plan.statistic, plan.clamp, lanes
    )
    blocks = -(-channels // lanes)
    cycles = y.size / channels * blocks * (10 + cells * max(1.5, lanes / site.target.lanes))
    sweeps = (
        Sweep.over_rows(y, y.size // images, output_columns * channels, rows, 1),
        Sweep.over_rows(x, x.size // images, columns * channels, rows, 1, plan.window),
    )
    arguments = (At(x), source_rows, At(y), rows)
    return [Launch(kernel, arguments, images * rows, cycles, blocks, sweeps=sweeps)]


def _is_better_by_rows(site: Site, plan: pool.Pool) -> bool:
    """A few channels leave most of a vector idle, while a tap of a whole row fills it."""
    channels, is_small = site.output.shape[3], math.prod(plan.window.size) <= MOST_TRACED_TURNS
    rows_are_regular = channels == 1 or plan.window.stride[1] == 1
    is_narrow = channels < site.target.lanes and not site.target.is_microcontroller
    return plan.statistic == "maximum" and is_small and is_narrow and rows_are_regular


def _maximum_of_rows(site: Site, plan: pool.Pool) -> list[Launch]:
    from interp.codegen.lowering.terms import Term  # most models with a pool need no tracer
    from interp.codegen.lowering.tracer import Tracer

    x, y, tracer, ones = site.input(0), site.output, Tracer(site, like=site.output), (1,) * 4
    padded = (x.shape[0], *plan.window.padded_size(x.shape[1:3], y.shape[1:3]), x.shape[3])
    spread = Spread(padded, ones, (0, *plan.window.padding, 0))
    window = Window((1, *plan.window.size, 1), (1, *plan.window.stride, 1), ones, (0,) * 4)
    lowest = Term.constant(np.array(identity("maximum", x.dtype), x.dtype))
    reduction = WindowReduction(spread, window, y.shape, "maximum")
    maxima = reduction.tap_by_tap(Term.of(x), lowest, xp=tracer)
    tracer.deliver(clamped(maxima, clamp=plan.clamp, xp=tracer), y)
    return tracer.finish()
