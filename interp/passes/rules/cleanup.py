"""Work that need not be done in a run: what is constant, what is unused, what is done twice."""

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
from interp.passes.stages import runs_in

_SELECTIONS = ("STRIDED_SLICE", "SLICE", "GATHER")
# Constants up to this size are compared by value. Larger ones are the same only as one tensor.
_LARGEST_COMPARED = 64


@runs_in("constants", "fold_decomposed", "fold_fused", "clean_up")
def fold_constants(rewriter: Rewriter) -> None:
    """Evaluate operations on constants, and those that read only static sizes from a shape."""
    editor = rewriter.editor
    for operation in editor.graph.operations:
        results = _evaluate(operation, editor)
        if results and rewriter.allows([operation]):
            editor.remove(operation)
            for tensor, result in zip(operation.outputs, results):
                make_constant(tensor, result)
            editor.prune(operation.operands)
            rewriter.count_change()


@runs_in("prune")
def remove_dead_code(rewriter: Rewriter) -> None:
    editor = rewriter.editor
    for operation in reversed(editor.graph.operations):
        if editor.is_dead(operation) and rewriter.allows([operation]):
            editor.remove(operation)
            rewriter.count_change()


@runs_in("prune", "normalization", "tidy", "clean_up")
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
            if rewriter.offer(draft, lambda d: list(d.operations[1].outputs)):
                first.origins = origins_of(draft.operations)


def _evaluate(operation: Operation, editor: Editor) -> list[Tensor] | None:
    """The outputs as constants, if they are the same in every run."""
    computed = [tensor for tensor in operation.operands if not tensor.is_constant]
    if not computed:
        return _constant_outputs(operation, {})
    if operation.kind == "RANK" or (operation.kind == "SHAPE" and not computed[0].dynamic_axes):
        return _constant_outputs(operation, {}) if editor.knows_shapes(operation) else None
    if operation.kind in _SELECTIONS and computed == operation.inputs[:1]:
        return _static_sizes(operation, editor)
    return None


def _static_sizes(selection: Operation, editor: Editor) -> list[Tensor] | None:
    """What it selects from a dynamic shape, if that is static sizes only."""
    shape = selection.operands[0]
    source = editor.producers.get(shape)
    if not (source and source.kind == "SHAPE" and editor.knows_shapes(source)):
        return None
    signature = np.array(source.operands[0].shape_signature, shape.dtype)
    selected = _constant_outputs(selection, {shape: Tensor.constant(shape.name, signature)})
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
