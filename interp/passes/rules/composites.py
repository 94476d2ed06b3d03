"""STABLEHLO_COMPOSITE: a name, attributes, and a subgraph that gives its meaning."""

from dataclasses import replace

from interp.formats import flexbuffer
from interp.formats.options import OWN_PREFIX
from interp.ir import Graph, Operation, Tensor
from interp.ops.checking import infer_shapes
from interp.passes.draft import Draft
from interp.passes.rewriter import Rewriter
from interp.passes.rules.common import NORMALIZATIONS
from interp.passes.stages import runs_in

_KIND = "STABLEHLO_COMPOSITE"
_OWN_NAMES = {OWN_PREFIX + kind: kind for kind in NORMALIZATIONS.split("|")}
_ABSENT = "absent_inputs"


@runs_in("inline")
def inline_composites(rewriter: Rewriter) -> None:
    """Replace each composite by its decomposition, or by the operation that we wrote it for.

    Another converter's name is not taken at its word: files exist whose decomposition computes
    something else, and that is what LiteRT runs. Later passes recover what it really is.
    """
    editor = rewriter.editor
    pending = [operation for operation in editor.graph.operations if operation.kind == _KIND]
    inlined = False
    while pending:
        call = pending.pop()
        if call.outputs and call in editor.positions:
            draft = Draft([call], call.outputs, editor)
            if rewriter.offer(draft, _expand):
                pending += [inner for inner in draft.new_operations if inner.kind == _KIND]
                inlined = True
    if inlined:
        editor.commit()
        infer_shapes(editor.graph, editor.inputs_are_sure)


def composite_of(operation: Operation, decomposition: Graph) -> Operation:
    """What `inline_composites` turns back into `operation`."""
    absent = [position for position, tensor in enumerate(operation.inputs) if tensor is None]
    options = {
        "name": OWN_PREFIX + operation.kind,
        "decomposition_subgraph_index": decomposition,
        "composite_attributes": flexbuffer.encode_map({**operation.options, _ABSENT: absent}),
    }
    return Operation(_KIND, [*operation.operands], operation.outputs, options)


def _expand(draft: Draft) -> list[Tensor]:
    """The copies are left unchecked, since shapes are inferred again for the whole graph."""
    [call] = draft.operations
    kind = _OWN_NAMES.get(call.options.get("name", ""))
    attributes = kind and flexbuffer.decode_map(call.options.get("composite_attributes", b""))
    if kind and attributes and isinstance(absent := attributes.pop(_ABSENT, None), tuple):
        given = iter(call.inputs)
        count = len(call.inputs) + len(absent)
        inputs = [None if position in absent else next(given, None) for position in range(count)]
        outputs = [replace(tensor) for tensor in call.outputs]
        draft.new_operations.append(Operation(kind, inputs, outputs, attributes))
        return outputs
    graph: Graph = call.options["decomposition_subgraph_index"]
    copies = {tensor: replace(tensor, index=None) for tensor in graph.tensors()}
    copies.update(zip(graph.inputs, call.operands))
    for inner in graph.operations:
        inputs = [tensor and copies[tensor] for tensor in inner.inputs]
        outputs = [copies[tensor] for tensor in inner.outputs]
        copy = replace(inner, inputs=inputs, outputs=outputs, index=None, origins=())
        draft.new_operations.append(copy)
    return [copies[tensor] for tensor in graph.outputs]
