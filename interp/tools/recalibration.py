"""Estimate BatchNorm's statistics afresh, as PyTorch's `update_bn` does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from interp import api
from interp.errors import InputError, ModelError, UnsupportedError
from interp.ir import Array, Graph, Module, Operation, Tensor
from interp.ir.cloning import clone_module
from interp.ops.checking import check_module
from interp.passes import Pass, run_passes
from interp.passes.rules.cleanup import remove_dead_code


def recalibrate(module: Module, samples: Sequence[Array], batch_size: int) -> None:
    """Run the samples in training mode, and store the average of the batches' statistics."""
    norms = _stored_norms(module.main)
    if any(map(_stored_norms, module.graphs[1:])):
        raise UnsupportedError("a BatchNorm within a branch or a loop cannot be recalibrated")
    if not norms:
        raise InputError("the model has no BatchNorm; its exporter may have folded them away")
    counts = {len(array) if array.ndim else 0 for array in samples}
    if len(counts) > 1 or min(counts) < 2:
        raise InputError("expected the same number of samples for each input, and at least 2")
    trainer = api.load(_trainer(module))
    sums, total = [np.zeros((2, norm.operands[1].size)) for norm in norms], min(counts)
    # Batches of nearly one size, so that the last is not left with a sample or two.
    for batch in zip(*(np.array_split(array, -(-total // batch_size)) for array in samples)):
        results = list(trainer.run(*batch).values())
        for each, mean, variance, shape in zip(sums, results[::3], results[1::3], results[2::3]):
            count = shape.prod() // mean.size
            if count < 2 or not np.isfinite(variance).all():
                raise InputError("a batch gives no finite variance; check the samples and its size")
            each += np.stack([mean, variance * (count / (count - 1))]) * (len(batch[0]) / total)
    for norm, statistics in zip(norms, sums):
        pairs = zip(norm.operands[1:3], statistics.astype(np.float32))
        norm.inputs[1:3] = [Tensor.constant(old.name, new) for old, new in pairs]


def _stored_norms(graph: Graph) -> list[Operation]:
    return [op for op in graph.operations if op.kind == "BATCH_NORM" and not op.options["training"]]


def _trainer(module: Module) -> Module:
    """For each BatchNorm, it outputs the batch's mean and variance and the shape they are of."""
    trainer = replace(clone_module(module), signatures=[])
    graph = trainer.main
    norms, graph.outputs = _stored_norms(graph), []
    for norm in norms:
        norm.options |= {"training": True, "momentum": 0.0}
        zeros = Tensor.constant("zeros", np.zeros(norm.operands[1].size, np.float32))
        norm.inputs[1:3] = zeros, zeros
        norm.outputs[1:] = replace(zeros, data=None), replace(zeros, data=None)
        shape = Tensor("shape", np.dtype(np.int32), (norm.operands[0].rank,))
        graph.operations.append(Operation("SHAPE", [norm.outputs[0]], [shape]))
        graph.outputs += [*norm.outputs[1:], shape]
    run_passes(trainer, [Pass("prune", sweeps=[remove_dead_code])])
    for tensor in graph.inputs:
        tensor.dynamic_axes |= {0}
    check_module(trainer)
    if not all(0 in norm.outputs[0].dynamic_axes for norm in norms):
        raise ModelError("the model fixes its batch size; export it with a dynamic batch axis")
    return trainer
