"""Multiply two terms as stacks of matrices."""

import math

import numpy as np

from cker.strided import View
from interp.codegen.kernels.layers.matmul import DotProducts, MatMul
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import Launch, Sweep
from interp.codegen.lowering.layers.tiling import MULTIPLIES_PER_CYCLE, even_share
from interp.codegen.lowering.strided import Outer, Strided, outer_loops, simplest_axes
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.codegen.target import Target
from interp.ir import Tensor

_MOST_DOTTED = 2  # rows or columns, for which a transposition costs more than it saves


def transposed(tracer: Tracer, x: Term) -> Term:
    *batch, rows, columns = range(len(x.shape))
    return tracer.transpose(x, (*batch, columns, rows))


def matrix_product(tracer: Tracer, a: Term, b: Term) -> Term:
    (*_, rows, depth), columns = a.shape, b.shape[-1]
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), rows, columns)
    left, right = (x.stored or _dense(tracer, x) for x in (a, b))
    output, target = tracer.temporary(shape, a.dtype), tracer.target
    runs_along_depth = left.view.strides[-1] == right.view.strides[-2] == 1
    if runs_along_depth and min(rows, columns) <= _MOST_DOTTED and depth >= target.lanes:
        tracer.launches.append(_dot_products(target, left, right, output))
    else:
        tracer.launches.append(_tiles(target, left, _dense(tracer, b), output))
    return Term.of(output)


def _dense(tracer: Tracer, x: Term) -> Strided:
    return Strided(tracer.tensor(x), View.dense(x.shape))


def _dot_products(target: Target, left: Strided, right: Strided, output: Tensor) -> Launch:
    (*_, rows, columns), depth = output.shape, left.view.shape[-1]
    outer, lanes = _over_batches(left, right, output), row_lanes(depth, 4 * target.lanes)
    arguments = (rows, depth, columns, *outer.arguments)
    cycles = output.size * (8 + depth / target.lanes)
    return Launch(
        DotProducts(output.dtype, lanes, outer.axes), arguments, outer.tasks, cycles, columns
    )


def _tiles(target: Target, left: Strided, right: Strided, output: Tensor) -> Launch:
    (*_, rows, columns), depth = output.shape, left.view.shape[-1]
    outer = _over_batches(left, right, output)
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


def _over_batches(left: Strided, right: Strided, output: Tensor) -> Outer:
    operands = [
        Strided(tensor, View(view.shape[:-2], view.strides[:-2]).broadcast_to(output.shape[:-2]))
        for tensor, view in (left, right, Strided(output, View.dense(output.shape)))
    ]
    return outer_loops(operands, simplest_axes(operands))
