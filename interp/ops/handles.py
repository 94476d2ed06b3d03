"""Handles: the tensors by which a graph reaches a resource that its session keeps."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from interp.errors import ExecutionError
from interp.ir import Array, DType, Operation, Shape
from interp.ir.tensor import RESOURCE
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred

_HANDLES = "handles"  # the key of a dict that says what the bytes of each handle stand for


class TableKey(NamedTuple):
    """That under which a session keeps a table."""

    number: int

    @classmethod
    def of(cls, hashtable: Operation) -> TableKey:
        return cls(hashtable.options.get("table_id", 0))


def give_handle(node: Node, key: Hashable, shape: Shape) -> Deferred:
    node.expect_dtype(node.output, RESOURCE)
    place = (_HANDLES, key)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        resources = context.resources
        if place not in resources:
            keys = resources.setdefault(_HANDLES, {})
            handle = np.full(shape, len(keys), np.int32).view(RESOURCE)
            keys[handle.tobytes()], resources[place] = key, [handle]
        handles: Sequence[Array] = resources[place]
        return handles

    return Deferred(run)


def resolve[Key](node: Node, context: Context, handle: Array, kind: type[Key]) -> Key:
    key = context.resources.get(_HANDLES, {}).get(handle.tobytes())
    if not isinstance(key, kind):
        raise failure(node, "its handle refers to no resource of the right kind")
    return key


def check_handle(node: Node, *dtypes: DType) -> None:
    handle = node.input("handle")
    node.expect_dtype(handle, *dtypes)
    node.expect_shape(handle, (), (1,))


def failure(node: Node, message: str) -> ExecutionError:
    return ExecutionError(f"{node.operation.label}: {message}")
