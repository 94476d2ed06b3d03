"""Lower pooling."""

from __future__ import annotations

import numpy as np

from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.pool import Pool
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.ops import pool

_VECTORS_AT_ONCE = 4


@lowers(pool.Pool)
def lower_pool(site: Site, plan: pool.Pool) -> list[Launch]:
    x, y = site.input(0), site.output
    (images, source_rows, columns, channels), (_, rows, output_columns, _) = x.shape, y.shape
    cells = plan.cells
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
