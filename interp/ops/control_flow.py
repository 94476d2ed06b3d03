"""Operators that call subgraphs."""

from collections.abc import Sequence

from interp.ir import Array, Graph, Tensor
from interp.ir.tensor import dtype_name
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred
from interp.ops.registry import operator


@operator("IF", inputs=("condition", "values*"), outputs=None, types=("bool",))
def prepare_if(node: Node) -> Deferred:
    options = (node.options.get(f"{branch}_subgraph_index") for branch in ("else", "then"))
    return _choose(node, node.input("condition"), list(options))


@operator("STABLEHLO_CASE", inputs=("index", "values*"), outputs=None, types=("int32",))
def prepare_case(node: Node) -> Deferred:
    branches = node.options.get("branch_subgraph_indices")
    if not branches:
        raise node.error("it has no branches")
    return _choose(node, node.input("index"), branches)


@operator("WHILE", inputs=("values*",), outputs=None)
def prepare_while(node: Node) -> Deferred:
    values = node.variadic("values")
    _expect_types(node, "its outputs", node.outputs, values)
    body = _callee(node, node.options.get("body_subgraph_index"), values, values)
    condition = _callee(node, node.options.get("cond_subgraph_index"), values, None)
    if [tensor.dtype.kind for tensor in condition.outputs] != ["b"]:
        raise node.error(f"the condition {condition.name!r} must give one bool")
    return Deferred(lambda context, inputs: context.loop(condition, body, inputs))


@operator("STABLEHLO_COMPOSITE", inputs=("values*",), outputs=None)
def prepare_composite(node: Node) -> Deferred:
    option = node.options.get("decomposition_subgraph_index")
    decomposition = _callee(node, option, node.variadic("values"), node.outputs)
    return Deferred(lambda context, inputs: context.call(decomposition, inputs))


@operator("CALL_ONCE", inputs=(), outputs=0, stateful=True)
def prepare_call_once(node: Node) -> Deferred:
    initializer = _callee(node, node.options.get("init_subgraph_index"), [], [])

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        call_once(context, initializer)
        return ()

    return Deferred(run)


def call_once(context: Context, initializer: Graph) -> None:
    if initializer not in context.resources:
        context.call(initializer, ())
        context.resources[initializer] = True


def _choose(node: Node, selector: Tensor, options: Sequence[object]) -> Deferred:
    """Call the branch that the selector numbers, or the last if it is out of range."""
    if selector.size != 1:
        raise node.mismatch(selector, "one element", f"shape {selector.shape}")
    branches = [_callee(node, option, node.variadic("values"), node.outputs) for option in options]

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        index = inputs[0].item()
        return context.call(branches[index if 0 <= index < len(branches) else -1], inputs[1:])

    return Deferred(run)


def _callee(
    node: Node, option: object, inputs: Sequence[Tensor], outputs: Sequence[Tensor] | None
) -> Graph:
    """The subgraph that an option holds, checked to take and give these tensors' types."""
    if not isinstance(option, Graph):
        raise node.error("a subgraph is missing")
    _expect_types(node, f"the inputs of {option.name!r}", option.inputs, inputs)
    if outputs is not None:
        _expect_types(node, f"the outputs of {option.name!r}", option.outputs, outputs)
    return option


def _expect_types(
    node: Node, what: str, found: Sequence[Tensor], expected: Sequence[Tensor]
) -> None:
    if [tensor.dtype for tensor in found] != [tensor.dtype for tensor in expected]:
        raise node.error(
            f"{what}: expected ({_type_names(expected)}), found ({_type_names(found)})"
        )


def _type_names(tensors: Sequence[Tensor]) -> str:
    return ", ".join(dtype_name(tensor.dtype) for tensor in tensors)
