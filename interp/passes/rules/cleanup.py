"""Work that need not be done in a run: what is constant, what is unused, what is done twice."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from interp.errors import Error
from interp.ir import Operation, Tensor
from interp.ir.keys import attribute_key
from interp.ops.planning import plan_operation
from interp.passes.draft import Draft
from interp.passes.editor import Editor, make_constant, origins_of
from interp.passes.rewriter import Rewriter
from interp.passes.rules.common import values

_SELECTIONS = ("STRIDED_SLICE", "SLICE", "GATHER")
# Constants up to this size are compared by value. Larger ones are the same only as one tensor.
_LARGEST_COMPARED = 64


def fold_constants(rewriter: Rewriter) -> None:
    """Evaluate operations on constants, and those that read only static sizes from a shape."""
    editor = rewriter.editor
    for operation in editor.graph.operations:
        results = _evaluate(operation, editor)
        if results and rewriter.allows("fold_constants", [operation]):
            editor.remove(operation)
            for tensor, result in zip(operation.outputs, results):
                make_constant(tensor, result)
            editor.prune(operation.operands)
            rewriter.counts["fold_constants"] += 1


def remove_dead_code(rewriter: Rewriter) -> None:
    editor = rewriter.editor
    for operation in reversed(editor.graph.operations):
        if editor.is_dead(operation) and rewriter.allows("remove_dead_code", [operation]):
            editor.remove(operation)
            rewriter.counts["remove_dead_code"] += 1


def merge_duplicates(rewriter: Rewriter) -> None:
    """Let the first of several equal operations serve the readers of all."""
    editor = rewriter.editor
    for tensor in editor.graph.inputs:
        _merge_readers(tensor, rewriter)
    for operation in editor.graph.operations:
        for tensor in list(operation.outputs):
            _merge_readers(tensor, rewriter)


def _merge_readers(tensor: Tensor, rewriter: Rewriter) -> None:
    editor = rewriter.editor
    readers = editor.readers(tensor)
    if len(readers) < 2 or len({reader.kind for reader in readers}) == len(readers):
        return
    seen: dict[Hashable, Operation] = {}
    for operation in sorted(readers, key=editor.positions.__getitem__):
        first = seen.setdefault(_identity(operation), operation)
        if first is not operation and operation.outputs:
            draft = Draft([operation, first], operation.outputs, editor)
            if rewriter.offer("merge_duplicates", draft, lambda d: list(d.operations[1].outputs)):
                first.origins = origins_of(draft.operations)


def _evaluate(operation: Operation, editor: Editor) -> list[Tensor] | None:
    computed = [tensor for tensor in operation.operands if not tensor.is_constant]
    if not computed:
        return _constant_outputs(operation, {})
    if len(computed) > 1 or operation.kind not in ("SHAPE", "RANK", *_SELECTIONS):
        return None
    [x] = computed
    if operation.kind not in _SELECTIONS:
        is_static = operation.kind == "RANK" or not x.dynamic_axes
        return (
            _constant_outputs(operation, {})
            if is_static and editor.knows_shapes(operation)
            else None
        )
    source = editor.producers.get(x)
    if not (x is operation.inputs[0] and source and source.kind == "SHAPE"):
        return None
    if not editor.knows_shapes(source):
        return None
    signature = np.array(source.operands[0].shape_signature, x.dtype)
    selected = _constant_outputs(operation, {x: Tensor.constant(x.name, signature)})
    return selected if selected and (values(selected[0]) >= 0).all() else None


def _constant_outputs(operation: Operation, bindings: dict[Tensor, Tensor]) -> list[Tensor] | None:
    try:
        step = plan_operation(operation, bindings)
    except Error:  # in a branch that may never be taken, so the run reports it
        return None
    outputs = step.operation.outputs if step else []
    return outputs if all(tensor.is_constant for tensor in outputs) else None


def _identity(operation: Operation) -> Hashable:
    made = (*operation.outputs, *operation.intermediates)
    outputs = tuple((tensor.shape, tensor.quantization) for tensor in made)
    return attribute_key(operation), tuple(map(_value_key, operation.inputs)), outputs


def _value_key(tensor: Tensor | None) -> Hashable:
    if tensor and tensor.is_constant and tensor.size <= _LARGEST_COMPARED:
        return tensor.type, tensor.quantization, values(tensor).tobytes()
    return tensor
