"""Lower batched products with constant matrices, each of which is a dense layer."""

import math

import numpy as np

from cker.strided import View
from interp.codegen.launch import Launch
from interp.codegen.lowering.layers.computed_weights import lower_computed_weights
from interp.codegen.lowering.layers.dense import with_packed_weights
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data
from interp.codegen.lowering.terms import Key, Term
from interp.codegen.lowering.tracer import Tracer
from interp.ir import Array, TensorType
from interp.ops.linear import BatchMatMul, FullyConnected
from interp.ops.plan import MOST_TRACED_TURNS


@lowers(BatchMatMul)
def lower_batch_matmul(site: Site, plan: BatchMatMul) -> list[Launch]:
    stored = constant_data(site.input(1))
    weights = stored if plan.transpose_weights else stored.mT
    matrices = math.prod(weights.shape[:-2])
    if matrices == 1 and not plan.transpose_x:
        return with_packed_weights(site, plan, weights.reshape(weights.shape[-2:]))
    if matrices > MOST_TRACED_TURNS:
        return lower_computed_weights(site, plan)
    return _layer_by_layer(site, plan, weights)


def _layer_by_layer(site: Site, plan: BatchMatMul, weights: Array) -> list[Launch]:
    x, y, tracer = site.input(0), site.output, Tracer(site, like=site.output)
    *batch, rows, columns = range(x.rank)
    view = (
        View.dense(x.shape).transpose((*batch, columns, rows))
        if plan.transpose_x
        else View.dense(x.shape)
    )
    inputs = Term.of(x, view.broadcast_to((*y.shape[:-1], plan.depth)))
    for index in np.ndindex(weights.shape[:-2]):
        picks = (slice(i, i + 1) if n > 1 else slice(None) for i, n in zip(index, weights.shape))
        part: tuple[Key, ...] = (..., *picks, slice(None), slice(None))
        results = Term.of(y)[part]
        layer = FullyConnected(
            (TensorType(results.shape, y.dtype),),
            arithmetic=plan.arithmetic,
            depth=plan.depth,
            constant_weights=True,
        )
        sums = tracer.layer(index, layer, tracer.tensor(inputs[part]), weights[index])
        tracer.write(sums, results)
    return tracer.launches
