"""Lower DYNAMIC_UPDATE_SLICE: a copy of the whole input, and then a write of the update."""

from __future__ import annotations

from cker.strided import View
from interp.codegen.emit.types import unsigned_like
from interp.codegen.kernels.span import Span
from interp.codegen.kernels.update_slice import WriteSlice
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.map import copy_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.lowering.strided import Strided, outer_loops, simplest_axes
from interp.ops.scatter import UpdateSlice


@lowers(UpdateSlice)
def lower_update_slice(site: Site, plan: UpdateSlice) -> list[Launch]:
    (x, update, starts), y = site.operation.operands, site.output
    dtype, strides = unsigned_like(x.dtype), View.dense(x.shape).strides
    operands = [Strided(update, View.dense(update.shape)), Strided(y, View(update.shape, strides))]
    axes = simplest_axes(operands)
    length = axes.pop().extent if axes and axes[-1].strides == (1, 1) else 1
    outer, span = outer_loops(operands, axes), Span.of(length, site.target.lanes)
    kernel = WriteSlice(dtype, starts.dtype, x.rank, span, outer.axes)
    limits = [n for a, b, step in zip(x.shape, update.shape, strides) for n in (a - b, step)]
    arguments = (At(starts), *limits, length, *outer.arguments)
    write = Launch(kernel, arguments, outer.tasks, 2 * update.size / span.lanes)
    return [copy_launch(site.target, x, y), write]
