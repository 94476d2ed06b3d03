"""A user's own operators, written as functions of arrays."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from interp.errors import ExecutionError
from interp.ir import Array, Tensor
from interp.ir.graph import CUSTOM_PREFIX
from interp.ir.tensor import dtype_name
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred
from interp.ops.registry import find_operator, operator, operators

ENTRY_POINT_GROUP = "interp.operators"


def custom_operator[Function: Callable[..., Any]](
    name: str, *, stateful: bool = False
) -> Callable[[Function], Function]:
    """Run the decorated function wherever a model has the custom operator `name`.

    It takes the inputs as read-only arrays, and returns an array, or a tuple of several. Each
    keyword-only parameter takes the option of its name, and `operation` takes the `Operation`.

    Args:
        stateful: It has effects or is random, so that no call may be merged or left out.
    """

    def register(function: Function) -> Function:
        operators()  # ours come first, so that the user's can replace one
        signature = inspect.signature(function)

        @operator(CUSTOM_PREFIX + name, inputs=("inputs*",), outputs=None, stateful=stateful)
        def prepare(node: Node) -> Deferred:
            return _plan_call(node, function, signature)

        return function

    return register


def load_installed(kinds: Iterable[str]) -> None:
    """Register whichever unknown custom operators an installed package has an entry point for."""
    unknown = {kind for kind in kinds if kind.startswith(CUSTOM_PREFIX) and not find_operator(kind)}
    if not unknown:
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if (kind := CUSTOM_PREFIX + entry.name) in unknown:
            function = entry.load()
            if kind not in operators():  # its module may have used the decorator
                custom_operator(entry.name)(function)


def _plan_call(node: Node, function: Callable[..., Any], signature: inspect.Signature) -> Deferred:
    offered = {**node.options, "operation": node.operation}
    keywords = {
        name: offered[name]
        for name, parameter in signature.parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY and name in offered
    }
    try:
        signature.bind(*node.inputs, **keywords)
    except TypeError as error:
        raise node.error(f"it does not suit the registered function: {error}") from None

    @np.errstate(all="ignore")
    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        returned = function(*map(_read_only, inputs), **keywords)
        results = (
            returned if isinstance(returned, tuple) else () if returned is None else [returned]
        )
        if len(results) != len(node.outputs):
            expected = f"{len(node.outputs)} output(s)"
            raise ExecutionError(f"{node.operation.label}: expected {expected}, got {len(results)}")
        return [_as_output(node, *pair) for pair in zip(results, node.outputs)]

    return Deferred(run)


def _read_only(array: Array | None) -> Array | None:
    return None if array is None else np.lib.stride_tricks.as_strided(array, writeable=False)


def _as_output(node: Node, result: Any, tensor: Tensor) -> Array:
    array = np.asarray(result)
    if not np.can_cast(array.dtype, tensor.dtype, "same_kind"):
        types = f"expected {dtype_name(tensor.dtype)}, got {dtype_name(array.dtype)}"
        raise ExecutionError(f"{node.operation.label}: output {tensor.name!r}: {types}")
    return array.astype(tensor.dtype, order="C")
