"""Lower the quantised REDUCE_PROD."""

from cker.reduction import reduced_axes_first
from interp.codegen.kernels.quantized_product import MultiplyRows
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.ops.reduction import MultiplyInOrder

_CYCLES_PER_FACTOR = 10


@lowers(MultiplyInOrder)
def lower_quantized_product(site: Site, plan: MultiplyInOrder) -> list[Launch]:
    x, y, tracer = site.input(0), site.output, Tracer(site, like=site.input(0))
    factors = tracer.tensor(reduced_axes_first(Term.of(x), plan.axes, tracer))
    kernel = MultiplyRows(plan.product, row_lanes(y.size, site.target.lanes))
    blocks = -(-y.size // kernel.lanes)
    cycles = blocks * plan.product.factors * _CYCLES_PER_FACTOR
    return [*tracer.launches, Launch(kernel, (At(factors), At(y), y.size), 1, cycles, blocks)]
