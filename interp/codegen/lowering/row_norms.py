"""Lower LOG_SOFTMAX and L2_NORMALIZATION of floats."""

from __future__ import annotations

from interp.codegen.kernels import row_norms
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.ops.norms import L2Normalize
from interp.ops.softmax import LogSoftmax

_CYCLES_PER_ROW = 60
_CYCLES_PER_VECTOR = 8


@lowers(L2Normalize, LogSoftmax)
def lower_row_norm(site: Site, plan: L2Normalize | LogSoftmax) -> list[Launch]:
    x = site.input(0)
    length = x.shape[-1]
    rows, lanes = x.size // length, row_lanes(length, site.target.lanes)
    kind = row_norms.L2Normalize if isinstance(plan, L2Normalize) else row_norms.LogSoftmax
    cycles = rows * (_CYCLES_PER_ROW + _CYCLES_PER_VECTOR * length / lanes)
    return [Launch(kind(lanes), (At(x), At(site.output), length), rows, cycles)]
