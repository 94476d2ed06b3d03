"""Lower softmax."""

from __future__ import annotations

from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.softmax import ByteSoftmax, FloatSoftmax
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant
from interp.ops import softmax

_CYCLES_PER_ROW = 30


@lowers(softmax.Softmax, softmax.ByteSoftmax)
def lower_softmax(site: Site, plan: softmax.Softmax | softmax.ByteSoftmax) -> list[Launch]:
    x, y = site.input(0), site.output
    length = x.shape[-1]
    rows, lanes = x.size // length, row_lanes(length, site.target.lanes)
    cycles = rows * (_CYCLES_PER_ROW + 8 * length / lanes)
    sweeps = tuple(Sweep.over_rows(tensor, x.size, length, rows, 1) for tensor in (y, x))
    if isinstance(plan, softmax.ByteSoftmax):
        kernel = ByteSoftmax(x.dtype, y.dtype, min(lanes, 8))
        arguments = (At(x), At(y), length, constant(plan.exponentials))
        return [Launch(kernel, arguments, rows, 3 * cycles, sweeps=sweeps)]
    if not plan.beta > 0:
        raise NotNative(plan.beta)
    return [
        Launch(FloatSoftmax(plan.beta, lanes), (At(x), At(y), length), rows, cycles, sweeps=sweeps)
    ]
