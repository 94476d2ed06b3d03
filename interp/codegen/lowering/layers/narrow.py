"""Lower fully connected layers whose weights stay narrow in memory, or have a scale per block."""

import math
from dataclasses import replace

import numpy as np

from cker.strided import View
from cker.types import Namespace, Operand
from interp.codegen.emit.types import FLOAT16, FLOAT32, NotNative
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.kernels.layers.narrow import LONGEST_BLOCK, VECTORS, NarrowProduct
from interp.codegen.kernels.layers.products import Product
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.layers.epilogue import Ending
from interp.codegen.lowering.layers.finish import Summing, summing_of
from interp.codegen.lowering.layers.operands import source_of
from interp.codegen.lowering.layers.tiling import MULTIPLIES_PER_CYCLE
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, constant_data, temporary
from interp.codegen.lowering.strided import Strided
from interp.codegen.target import Target
from interp.ir import Array, Tensor
from interp.ops.linear import BlockwiseFullyConnected, FullyConnected
from interp.ops.plan import Formula

_MOST_ROWS = 2  # with more, the masks cost more than the bytes that they save


@lowers(BlockwiseFullyConnected)
def lower_blockwise(site: Site, plan: BlockwiseFullyConnected) -> list[Launch]:
    weights, scales = site.packed("blocks", lambda: _centred_blocks(site.input(1)))
    summing = summing_of(site, plan.arithmetic, site.input(0), weights)
    if plan.depth // scales.shape[1] % summing.product.group:
        raise NotNative("blocks that end within a word")
    finish = replace(summing.finish, has_zero=False)  # type: ignore[call-arg]
    return _launches(site, plan, summing._replace(finish=finish), scales)


def nibble_launches(site: Site, plan: FullyConnected) -> list[Launch] | None:
    """For a few rows by int4 weights that the first cache cannot hold."""
    x, weights = site.input(0), site.input(1)
    has_few_rows = x.size <= _MOST_ROWS * plan.depth and not site.output.dynamic_axes
    if not (weights.bits and has_few_rows and weights.size > site.target.level1_bytes):
        return None
    if x.dtype == np.int16 or (weights.quantization and weights.quantization.zero_points.any()):
        return None
    summing = summing_of(site, plan.arithmetic, x, constant_data(weights))
    if plan.depth % summing.product.group:
        return None
    return _launches(site, plan, summing, None)


def _centred_blocks(tensor: Tensor) -> tuple[Array, Array]:
    """The weights less their zero points, as int8, and the scales as [channel, block]."""
    weights, quantization = constant_data(tensor), tensor.quantization
    assert quantization
    (channels, depth), block = weights.shape, quantization.block_size
    if (
        quantization.axis % 2 == 0
        or quantization.scales.size * block != weights.size
        or depth % block
    ):
        raise NotNative("blocks that do not tile the rows")
    if weights.dtype != np.int8 or quantization.zero_points.any():
        zeros = quantization.zero_points.astype(np.int16).reshape(-1, 1)
        centred = (weights.reshape(-1, block) - zeros).reshape(channels, depth)
        weights = centred.astype(np.int8)
        if (weights != centred).any():
            raise NotNative("weights of nine bits")
    return weights, quantization.scales.reshape(channels, -1)


def _launches(
    site: Site, plan: FullyConnected, summing: Summing, scales: Array | None
) -> list[Launch]:
    x, target, product, depth = site.input(0), site.target, summing.product, plan.depth
    rows, channels = x.size // depth, len(summing.weights)
    source = source_of(site, x, plan.arithmetic, product, depth)
    operands, launches = source.tensor, list(source.launches)
    if operands.dtype != product.operand:
        operands = temporary(x.shape, product.operand)
        chain = Chain((Link(Formula.of(_to_operand, product=product), (0,), product.operand),))
        given, made = (Strided(tensor, View.dense(x.shape)) for tensor in (x, operands))
        launches.append(map_launch(target, [given], made, chain))
    block = math.gcd(depth if scales is None else depth // scales.shape[1], LONGEST_BLOCK)
    bits, constants = site.packed("narrow", lambda: _pack(summing, scales, block, target))
    ending = Ending.fusing(site, summing, source.samples)
    most_rows = max(1, (target.registers - VECTORS) // (2 * VECTORS + 1))
    scale = None if scales is None else constants[1].tensor.dtype
    kernel = NarrowProduct(
        product,
        bits,
        depth,
        block,
        scale,
        channels,
        min(rows, most_rows),
        ending.epilogue(channels),
    )
    results = ending.arguments(kernel.epilogue, range(channels))
    tasks, panels = -(-rows // kernel.rows), -(-channels // (VECTORS * target.lanes))
    cycles = plan.macs / (target.lanes * product.group) / MULTIPLIES_PER_CYCLE * 1.5
    arguments: tuple[Argument, ...] = (At(operands), rows, *constants, *results)
    return [*launches, Launch(kernel, arguments, tasks, cycles, panels)]


def _pack(
    summing: Summing, scales: Array | None, block: int, target: Target
) -> tuple[int, list[At]]:
    """The bits of a weight, and the kernel's constants."""
    weights, width = summing.weights, VECTORS * target.lanes
    bits = 4 if weights.min() >= -8 and weights.max() < 8 else 8
    panels = constant(_fields(_in_panels(weights, width), bits, summing.product))
    if scales is None:
        return bits, [panels, constant(_in_panels(summing.initial, width))]
    scales = scales.repeat(weights.shape[1] // scales.shape[1] // block, axis=1)
    totals = weights.reshape(*scales.shape, block).sum(2) * scales.astype(np.float64)
    initial = _in_panels(-totals.sum(1).astype(FLOAT32), width)
    with np.errstate(over="ignore"):
        if target.features & {"f16c", "neon"} and (scales.astype(FLOAT16) == scales).all():
            scales = scales.astype(FLOAT16)
    return bits, [panels, constant(_in_panels(scales, width).swapaxes(1, 2)), constant(initial)]


def _in_panels(values: Array, width: int) -> Array:
    """[channel, ...] to [panel, channel, ...], padded with zeros."""
    padding = [(0, -len(values) % width), *[(0, 0)] * (values.ndim - 1)]
    return np.pad(values, padding).reshape(-1, width, *values.shape[1:])


def _fields(panels: Array, bits: int, product: Product) -> Array:
    """[panel, channel, depth] to [panel, step, vector, lane], in words."""
    fields, (count, width, depth) = 8 * product.weight.itemsize // bits, panels.shape
    parts = panels.astype(product.weight).reshape(count, -1, fields, width // VECTORS, depth)
    elements = parts[:, :, -1]
    for field in reversed(range(fields - 1)):
        elements = (elements << bits) + parts[:, :, field] + (1 << bits - 1)
    return np.ascontiguousarray(elements).view(np.int32).transpose(0, 3, 1, 2)


def _to_operand(x: Operand, *, product: Product, xp: Namespace) -> Operand:
    return product.to_operand(x)
