"""Lower products with a constant matrix."""

from cker.summation import HybridArithmetic
from interp.codegen.launch import POINT, Launch
from interp.codegen.lowering.layers.contraction import part_launches
from interp.codegen.lowering.layers.finish import Quads, summing_of
from interp.codegen.lowering.layers.narrow import nibble_launches
from interp.codegen.lowering.layers.parts import Images, Part, least_rows
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data
from interp.ir import Array
from interp.ops.linear import Contraction, FullyConnected


@lowers(FullyConnected)
def lower_fully_connected(site: Site, plan: FullyConnected) -> list[Launch]:
    weights = constant_data(site.input(1))
    return nibble_launches(site, plan) or with_packed_weights(site, plan, weights)


def with_packed_weights(site: Site, plan: Contraction, weights: Array) -> list[Launch]:
    x = site.input(0)
    summing = summing_of(site, plan.arithmetic, x, weights, Quads.WITH_SURPLUS)
    rows, channels = x.size // plan.depth, len(weights)
    part = Part(
        Images.dense(1, rows, 1, plan.depth),
        Images.dense(1, rows, 1, channels),
        POINT,
        summing.weights,
        range(channels),
        least_rows=least_rows(site.output, channels),
        sample_rows=isinstance(plan.arithmetic, HybridArithmetic),
    )
    return part_launches(site, plan.arithmetic, x, plan.depth, summing, [part])
