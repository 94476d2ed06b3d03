"""Lower sums of products with weights that are computed, and so cannot be packed."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from cker.affine import Affine, store
from cker.arithmetic import clamped
from cker.strided import View
from cker.summation import HybridArithmetic, IntegerArithmetic
from interp.codegen.emit.types import FLOAT64, INT32, INT64, NotNative
from interp.codegen.kernels.matmul import MatMul
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import Launch, Sweep
from interp.codegen.lowering.matmul import with_packed_weights
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data, temporary
from interp.codegen.lowering.strided import Strided, outer_loops, simplest_axes
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tiling import MULTIPLIES_PER_CYCLE, even_share
from interp.codegen.lowering.tracer import Tracer
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.linear import (
    BatchMatMul,
    Contraction,
    Convolution,
    DepthwiseConvolution,
    FullyConnected,
)
from interp.ops.plan import MOST_TRACED_TURNS

_MOST_BYTE_PRODUCTS = 2**15  # whose sum always fits int32
_MOST_PATCH_ELEMENTS = 2**24


@lowers(BatchMatMul)
def lower_batch_matmul(site: Site, plan: BatchMatMul) -> list[Launch]:
    weights = site.input(1)
    if plan.transpose_x or weights.size != plan.depth * site.output.shape[-1]:
        return lower_computed_weights(site, plan)
    matrix = constant_data(weights).reshape(weights.shape[-2:])
    return with_packed_weights(site, plan, matrix if plan.transpose_weights else matrix.T)


@lowers(Contraction)  # type: ignore[type-abstract]
def lower_computed_weights(site: Site, plan: Contraction) -> list[Launch]:
    arithmetic, y = plan.arithmetic, site.output
    if type(plan) not in _SUMS or isinstance(arithmetic, HybridArithmetic):
        raise NotNative(plan)
    x, weights, *biases = map(Term.of, site.operation.operands)
    # A size that is dynamic may turn up on any axis.
    dynamic = next((t for t in site.operation.operands if t.dynamic_axes), None)
    tracer = Tracer(site, like=dynamic and temporary((1,), x.dtype, dynamic))
    if isinstance(arithmetic, IntegerArithmetic):
        exact = INT32 if x.dtype.itemsize == 1 and plan.depth <= _MOST_BYTE_PRODUCTS else FLOAT64
        x = x.astype(exact) - arithmetic.input_zero_point
        weights = weights.astype(exact) - arithmetic.weight_zero_point
    sums = _SUMS[type(plan)](tracer, plan, x, weights)
    biases = [tracer.reshape(bias, (-1,)) for bias in biases]
    if isinstance(arithmetic, IntegerArithmetic):
        totals = sum(biases, sums.astype(INT64).astype(arithmetic.total_dtype))
        target = Affine(1.0, arithmetic.output_zero_point, y.dtype, arithmetic.clamp)
        results = store(arithmetic.scale(totals, tracer), target, tracer)
    else:
        results = clamped(sum(biases, sums), clamp=arithmetic.clamp, xp=tracer)
    tracer.deliver(results, y)
    return tracer.finish()


def _batch_matmul(tracer: Tracer, plan: BatchMatMul, x: Term, weights: Term) -> Term:
    left = _transposed(tracer, x) if plan.transpose_x else x
    return _product(
        tracer, left, _transposed(tracer, weights) if plan.transpose_weights else weights
    )


def _fully_connected(tracer: Tracer, plan: Contraction, x: Term, weights: Term) -> Term:
    rows, filters = (tracer.reshape(term, (-1, plan.depth)) for term in (x, weights))
    return _product(tracer, rows, _transposed(tracer, filters))


def _convolution(tracer: Tracer, plan: Convolution, x: Term, weights: Term) -> Term:
    patches = _patches(tracer, plan, x)
    if plan.groups > 1 or math.prod(patches.shape) > _MOST_PATCH_ELEMENTS:
        raise NotNative(plan)
    return _fully_connected(tracer, plan, patches, weights)


def _depthwise(tracer: Tracer, plan: DepthwiseConvolution, x: Term, weights: Term) -> Term:
    if weights.shape[-1] != x.shape[-1] or plan.depth > MOST_TRACED_TURNS:
        raise NotNative(plan)
    patches, filters = _patches(tracer, plan, x), Term.of(tracer.tensor(weights))
    first, *others = (
        patches[..., *tap, :] * filters[0, *tap] for tap in np.ndindex(plan.window.size)
    )
    return sum(others, first)


_SUMS: dict[type, Callable[..., Term]] = {
    BatchMatMul: _batch_matmul,
    FullyConnected: _fully_connected,
    Convolution: _convolution,
    DepthwiseConvolution: _depthwise,
}


def _patches(tracer: Tracer, plan: Convolution | DepthwiseConvolution, x: Term) -> Term:
    positions = plan.outputs[0].shape[1:-1]
    padded = plan.window.pad(x, positions, tracer)
    return Term.of(tracer.tensor(padded), plan.window.patch_view(padded.shape, positions))


def _transposed(tracer: Tracer, x: Term) -> Term:
    *batch, rows, columns = range(len(x.shape))
    return tracer.transpose(x, (*batch, columns, rows))


def _product(tracer: Tracer, a: Term, b: Term) -> Term:
    """The kernel reads the left matrix through any strides, and the right one densely."""
    left = a.stored or Strided(tracer.tensor(a), View.dense(a.shape))
    right = Strided(tracer.tensor(b), View.dense(b.shape))
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    output = tracer.temporary(shape, a.dtype)
    tracer.launches.append(_matrix_product(tracer.target, left, right, output))
    return Term.of(output)


def _matrix_product(target: Target, left: Strided, right: Strided, output: Tensor) -> Launch:
    *batch, rows, columns = output.shape
    depth = left.view.shape[-1]
    operands = [
        Strided(tensor, View(view.shape[:-2], view.strides[:-2]).broadcast_to(tuple(batch)))
        for tensor, view in (left, right, Strided(output, View.dense(output.shape)))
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
