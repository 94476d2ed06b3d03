"""Lower DYNAMIC_UPDATE_SLICE: a copy of the whole input, and then a write of the update."""

from cker.strided import View
from interp.codegen.emit.types import unsigned_like
from interp.codegen.kernels.span import Span
from interp.codegen.kernels.update_slice import MoveSlice
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.map import copy_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.lowering.strided import Strided, outer_loops, simplest_axes
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.scatter import UpdateSlice


@lowers(UpdateSlice)
def lower_update_slice(site: Site, plan: UpdateSlice) -> list[Launch]:
    (x, update, starts), y = site.operation.operands, site.output
    write = slice_launch(site.target, y, update, starts, reads=False)
    return [copy_launch(site.target, x, y), write]


def slice_launch(
    target: Target, whole: Tensor, part: Tensor, starts: Tensor, reads: bool
) -> Launch:
    """The part and the whole are of one rank."""
    strides = View.dense(whole.shape).strides
    own, within = Strided(part, View.dense(part.shape)), Strided(whole, View(part.shape, strides))
    operands = [within, own] if reads else [own, within]
    axes = simplest_axes(operands)
    length = axes.pop().extent if axes and axes[-1].strides == (1, 1) else 1
    outer, span = outer_loops(operands, axes), Span.of(length, target.lanes)
    kernel = MoveSlice(
        unsigned_like(whole.dtype), starts.dtype, whole.rank, span, outer.axes, reads
    )
    limits = [n for a, b, step in zip(whole.shape, part.shape, strides) for n in (a - b, step)]
    arguments = (At(starts), *limits, length, *outer.arguments)
    return Launch(kernel, arguments, outer.tasks, 2 * part.size / span.lanes)
