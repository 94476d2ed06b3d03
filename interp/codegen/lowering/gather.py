"""Lower gathers."""

from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.gather import GatherSlices
from interp.codegen.kernels.span import Span
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.gather import Gather


@lowers(Gather)
def lower_gather(site: Site, plan: Gather) -> list[Launch]:
    data, indices = site.input(plan.data_input), site.input(plan.index_input)
    return [gather_launch(site.target, plan, data, indices, site.output)]


def gather_launch(
    target: Target, plan: Gather, data: Tensor, indices: Tensor, output: Tensor
) -> Launch:
    if data.dtype.hasobject:
        raise NotNative(data.dtype)
    size, tasks = plan.inner * data.dtype.itemsize, plan.batch * plan.outer
    span = Span.of(size, target.vector_bytes)
    kernel = GatherSlices(indices.dtype, len(plan.extents), span)
    arguments = (At(data), At(indices), At(output), plan.outer, plan.count, size)
    cycles = tasks * plan.count * (1 + 2 * size / span.lanes)
    return Launch(kernel, (*arguments, *plan.extents), tasks, cycles, plan.count)
