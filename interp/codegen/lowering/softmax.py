"""Lower softmax."""

from __future__ import annotations

from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.softmax import ByteSoftmax, FloatSoftmax
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant
from interp.ops import softmax

_CYCLES_PER_ROW = 60


@lowers(softmax.Softmax, softmax.ByteSoftmax)
def lower_softmax(site: Site, plan: softmax.Softmax | softmax.ByteSoftmax) -> list[Launch]:
    x, y = site.input(0), site.output
    length = x.shape[-1]
    rows, lanes = x.size // length, row_lanes(length, site.target.lanes)
    arguments, cycles = (At(x), At(y), length), rows * (_CYCLES_PER_ROW + 16 * length / lanes)
    if isinstance(plan, softmax.Softmax):
        return [Launch(FloatSoftmax(plan.beta, lanes), arguments, rows, cycles)]
    kernel = ByteSoftmax(x.dtype, y.dtype, min(lanes, 8))
    return [Launch(kernel, (*arguments, constant(plan.exponentials)), rows, 3 * cycles)]
