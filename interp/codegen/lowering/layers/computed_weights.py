"""Lower sums of products with weights that are computed, and so cannot be packed."""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from cker.affine import Affine, store
from cker.arithmetic import clamped
from cker.strided import View
from cker.summation import HybridArithmetic, IntegerArithmetic
from interp.codegen.emit.types import FLOAT64, INT32, INT64, NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.layers.matrix_product import matrix_product, transposed
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, temporary
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Buffer, Tracer
from interp.ir import Shape
from interp.ops.linear import (
    BatchMatMul,
    Contraction,
    Convolution,
    DepthwiseConvolution,
    FullyConnected,
    TransposedConvolution,
)
from interp.ops.plan import MOST_TRACED_TURNS

_MOST_BYTE_PRODUCTS = 2**15  # whose sum always fits int32
_MOST_PATCH_ELEMENTS = 2**24


@lowers(Contraction)  # type: ignore[type-abstract]
def lower_computed_weights(site: Site, plan: Contraction) -> list[Launch]:
    arithmetic, y = plan.arithmetic, site.output
    if type(plan) not in _SUMS or isinstance(arithmetic, HybridArithmetic):
        raise NotNative(plan)
    inputs = site.operation.inputs
    ordered = plan.operands(inputs) if isinstance(plan, TransposedConvolution) else inputs
    x, weights, *biases = map(Term.of, filter(None, ordered))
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
    left = transposed(tracer, x) if plan.transpose_x else x
    return matrix_product(
        tracer, left, transposed(tracer, weights) if plan.transpose_weights else weights
    )


def _fully_connected(tracer: Tracer, plan: Contraction, x: Term, weights: Term) -> Term:
    rows, filters = (tracer.reshape(term, (-1, plan.depth)) for term in (x, weights))
    return matrix_product(tracer, rows, transposed(tracer, filters))


def _convolution(tracer: Tracer, plan: Convolution, x: Term, weights: Term) -> Term:
    patches = _patches(tracer, plan, x)
    if plan.groups > 1 or math.prod(patches.shape) > _MOST_PATCH_ELEMENTS:
        raise NotNative(plan)
    return _fully_connected(tracer, plan, patches, weights)


def _depthwise(tracer: Tracer, plan: DepthwiseConvolution, x: Term, weights: Term) -> Term:
    if plan.depth > MOST_TRACED_TURNS:
        raise NotNative(plan)
    if (repeats := weights.shape[-1] // x.shape[-1]) > 1:
        copies = Term.of(
            tracer.tensor(x), View.dense((*x.shape, 1)).broadcast_to((*x.shape, repeats))
        )
        x = tracer.reshape(copies, (*x.shape[:-1], -1))
    patches, filters = _patches(tracer, plan, x), Term.of(tracer.tensor(weights))
    taps = np.ndindex(plan.window.size)
    return functools.reduce(operator.add, (patches[..., *t, :] * filters[0, *t] for t in taps))


def _transposed_convolution(
    tracer: Tracer, plan: TransposedConvolution, x: Term, weights: Term
) -> Term:
    """Taps less than a stride apart never meet, so they can share one of the images to add up."""
    window, shape = plan.window, plan.outputs[0].shape
    if math.prod(window.size) > MOST_TRACED_TURNS:
        raise NotNative(plan)
    filters = tracer.reshape(tracer.transpose(weights, (3, 1, 2, 0)), (x.shape[-1], -1))
    products = matrix_product(tracer, tracer.reshape(x, (-1, x.shape[-1])), filters)
    products = tracer.reshape(products, (*x.shape[:-1], *window.size, -1))
    images: dict[Shape, Buffer] = defaultdict(lambda: tracer.zeros(shape, x.dtype))
    for taps in window.taps(shape[1:-1], x.shape[1:-1]):
        offsets, positions, cells = zip(*taps)
        image = images[tuple(map(operator.floordiv, offsets, window.stride))]
        image[:, *cells] = products[:, *positions, *offsets]
    return functools.reduce(operator.add, list[Term](images.values()))


_SUMS: dict[type, Callable[..., Term]] = {
    BatchMatMul: _batch_matmul,
    FullyConnected: _fully_connected,
    Convolution: _convolution,
    DepthwiseConvolution: _depthwise,
    TransposedConvolution: _transposed_convolution,
}


def _patches(tracer: Tracer, plan: Convolution | DepthwiseConvolution, x: Term) -> Term:
    positions = plan.outputs[0].shape[1:-1]
    padded = plan.window.pad(x, positions, tracer)
    return Term.of(tracer.tensor(padded), plan.window.patch_view(padded.shape, positions))
