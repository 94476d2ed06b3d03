"""Lower fully connected layers and batched matrix products."""

from __future__ import annotations

import math

import numpy as np

from cker import affine
from cker.fixed_point import Multiplier, rescale
from cker.strided import View
from cker.summation import FloatArithmetic, HybridArithmetic, IntegerArithmetic
from cker.types import Namespace, Operand
from interp.codegen.emit.types import INT32, NotNative
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.kernels.matmul import MatMul
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import POINT, Launch, Sweep
from interp.codegen.lowering.contraction import part_launches
from interp.codegen.lowering.finish import summing_of
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.narrow import nibble_launches
from interp.codegen.lowering.parts import Images, Part, least_rows
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data, temporary
from interp.codegen.lowering.strided import Strided, outer_loops, simplest_axes
from interp.codegen.lowering.tiling import MULTIPLIES_PER_CYCLE, even_share
from interp.codegen.target import Target
from interp.ir import Array, Tensor
from interp.ops.activation import UNBOUNDED
from interp.ops.linear import BatchMatMul, Contraction, FullyConnected
from interp.ops.plan import Formula


@lowers(FullyConnected)
def lower_fully_connected(site: Site, plan: FullyConnected) -> list[Launch]:
    weights = constant_data(site.input(1))
    return nibble_launches(site, plan) or _with_packed_weights(site, plan, weights)


@lowers(BatchMatMul)
def lower_batch_matmul(site: Site, plan: BatchMatMul) -> list[Launch]:
    x, weights, y, arithmetic = site.input(0), site.input(1), site.output, plan.arithmetic
    if weights.is_constant and weights.size == plan.depth * y.shape[-1] and not plan.transpose_x:
        matrix = constant_data(weights).reshape(weights.shape[-2:])
        return _with_packed_weights(site, plan, matrix if plan.transpose_weights else matrix.T)

    left, right = _matrices(x, plan.transpose_x), _matrices(weights, plan.transpose_weights)
    launches: list[Launch] = []

    def converted(source: Strided, output: Tensor, formula: Formula | None = None) -> Strided:
        result = Strided(output, View.dense(output.shape))
        chain = Chain((Link(formula, (0,), output.dtype),) if formula else ())
        launches.append(map_launch(site.target, [source], result, chain))
        return result

    if isinstance(arithmetic, FloatArithmetic) and arithmetic.clamp == UNBOUNDED:
        if plan.transpose_weights:
            right = converted(right, temporary(right.view.shape, weights.dtype, like=weights))
        return [*launches, _product(site.target, left, right, y)]
    if not isinstance(arithmetic, IntegerArithmetic) or arithmetic.rounding != "double":
        raise NotNative(arithmetic)
    if (arithmetic.scales != arithmetic.scales[0]).any():
        raise NotNative("computed weights with several scales")
    left, right = (
        converted(
            side,
            temporary(side.view.shape, INT32, like=side.tensor),
            Formula.of(_centred, zero_point=zero),
        )
        for side, zero in (
            (left, arithmetic.input_zero_point),
            (right, arithmetic.weight_zero_point),
        )
    )
    sums = temporary(y.shape, INT32, like=y)
    launches.append(_product(site.target, left, right, sums))
    multiplier = Multiplier(*(int(values[0]) for values in arithmetic.multipliers))
    target = affine.Affine(1.0, arithmetic.output_zero_point, y.dtype, arithmetic.clamp)
    converted(
        _matrices(sums, False), y, Formula.of(_requantized, multiplier=multiplier, target=target)
    )
    return launches


def _with_packed_weights(site: Site, plan: Contraction, weights: Array) -> list[Launch]:
    x = site.input(0)
    summing = summing_of(site, plan.arithmetic, x, weights)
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


def _matrices(tensor: Tensor, transposed: bool) -> Strided:
    *batch, rows, columns = range(tensor.rank)
    axes = (*batch, columns, rows) if transposed else (*batch, rows, columns)
    return Strided(tensor, View.dense(tensor.shape).transpose(axes))


def _product(target: Target, left: Strided, right: Strided, output: Tensor) -> Launch:
    *batch, rows, columns = output.shape
    depth = left.view.shape[-1]
    operands = [
        Strided(tensor, View(view.shape[:-2], view.strides[:-2]).broadcast_to(tuple(batch)))
        for tensor, view in (left, right, _matrices(output, False))
    ]
    outer = outer_loops(operands, simplest_axes(operands))
    # Tiles come in few sizes, so that a few kernels serve every sequence length.
    lanes = row_lanes(columns, target.lanes)
    vectors = even_share(-(-columns // lanes), max(1, target.registers // 8))
    most_rows = 8 if 9 * vectors < target.registers else 6
    tile_rows = most_rows if rows >= most_rows else row_lanes(rows, most_rows)
    kernel = MatMul(output.dtype, tile_rows, vectors, lanes, outer.axes)
    arguments = (rows, depth, columns, *left.view.strides[-2:], *outer.arguments)
    cycles = output.size * depth / lanes / MULTIPLIES_PER_CYCLE
    sweeps = tuple(
        Sweep.over_rows(tensor, tensor.size, tensor.size // outer.tasks, outer.tasks, 1)
        for tensor in (output, left.tensor, right.tensor)
        if math.prod(tensor.shape[:-2]) == outer.tasks
    )
    return Launch(kernel, arguments, outer.tasks, cycles, -(-rows // tile_rows), (), sweeps)


def _centred(x: Operand, *, zero_point: int, xp: Namespace) -> Operand:
    return x.astype(np.int32) - zero_point


def _requantized(
    sums: Operand, *, multiplier: Multiplier, target: affine.Affine, xp: Namespace
) -> Operand:
    return affine.store(rescale(sums, multiplier), target, xp)
