"""Resource variables, which a graph reaches by handle, and operators' own state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from interp.ir import Array, Operation, Shape, Tensor, TensorType
from interp.ir.tensor import RESOURCE, dtype_name
from interp.ops.handles import check_handle, failure, give_handle, resolve
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Deferred, WholeCopy
from interp.ops.registry import operator


class Variable(NamedTuple):
    """The key under which a session keeps a resource variable's array."""

    container: str
    name: str

    @classmethod
    def of(cls, var_handle: Operation) -> Variable:
        return cls(*(var_handle.options.get(key) or "" for key in ("container", "shared_name")))

    @classmethod
    def numbered(cls, number: int) -> Variable:
        """Older files have a plain integer in place of a handle."""
        return cls("", f"#{number}")

    def __str__(self) -> str:
        return f"{self.container}/{self.name}" if self.container else self.name


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class PrivateState(Tensor):
    """A variable that only one operation knows, and that all its plans share."""

    owner: Tensor
    """The operation's first output, which is the key under which a session keeps the array."""
    initial: Callable[[], Array]


@operator("VAR_HANDLE", inputs=(), stateful=True)
def prepare_var_handle(node: Node) -> Deferred:
    return give_handle(node, Variable.of(node.operation), shape=())


@operator("ASSIGN_VARIABLE", inputs=("handle", "value"), outputs=0, stateful=True)
def prepare_assign_variable(node: Node) -> Deferred:
    check_handle(node, RESOURCE, np.dtype(np.int32))
    node.input("value")

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        context.resources[_variable(node, context, inputs[0])] = inputs[1].copy()
        return ()

    return Deferred(run)


@operator("READ_VARIABLE", inputs=("handle",), stateful=True)
def prepare_read_variable(node: Node) -> Deferred:
    check_handle(node, RESOURCE, np.dtype(np.int32))

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        variable = _variable(node, context, inputs[0])
        value = context.resources.get(variable)
        if value is None:
            raise failure(node, f"the variable {str(variable)!r} is read before it is assigned")
        if value.dtype != node.output.dtype:
            expected, found = dtype_name(node.output.dtype), dtype_name(value.dtype)
            raise failure(node, f"variable {str(variable)!r}: expected {expected}, found {found}")
        return [value]

    return Deferred(run)


@operator("COPY_VARIABLE", inputs=("input",))
def prepare_copy_variable(node: Node) -> WholeCopy:
    """In no file: it reads or assigns a resource variable that has become a variable tensor."""
    return WholeCopy.of(node.input("input").type)


def private_state(node: Node, type: TensorType, initial: Callable[[], Array]) -> PrivateState:
    label, (shape, dtype) = node.operation.label, type
    return PrivateState(label, dtype, shape, is_variable=True, owner=node.output, initial=initial)


def zero_state(node: Node, shape: Shape, dtype: npt.DTypeLike) -> PrivateState:
    return private_state(node, TensorType(shape, np.dtype(dtype)), lambda: np.zeros(shape, dtype))


def _variable(node: Node, context: Context, handle: Array) -> Variable:
    if handle.dtype.kind == "i":
        return Variable.numbered(handle.item())
    return resolve(node, context, handle, Variable)
