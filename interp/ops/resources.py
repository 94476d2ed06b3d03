"""Resource variables and hash tables, which a session keeps and a graph reaches by handle."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from cker.strided import View
from interp.errors import ExecutionError
from interp.ir import Array, Operation, Shape, Tensor, TensorType
from interp.ir.tensor import RESOURCE, STRING, dtype_name
from interp.ops.node import Node
from interp.ops.plan import Arrays, Context, Copy, Deferred, Move
from interp.ops.registry import operator

_HANDLES = "handles"  # the key of a dict that says what the bytes of each handle stand for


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


class Table(NamedTuple):
    """The key under which a session keeps a hash table's dict."""

    number: int


@dataclass(eq=False, slots=True, kw_only=True, repr=False)
class PrivateState(Tensor):
    """A variable that only one operation knows, and that all its plans share."""

    owner: Tensor
    """The operation's first output, which is the key under which a session keeps the array."""
    initial: Callable[[], Array]


@operator("VAR_HANDLE", inputs=(), stateful=True)
def prepare_var_handle(node: Node) -> Deferred:
    return _give_handle(node, Variable.of(node.operation), shape=())


@operator("ASSIGN_VARIABLE", inputs=("handle", "value"), outputs=0, stateful=True)
def prepare_assign_variable(node: Node) -> Deferred:
    _check_handle(node, RESOURCE, np.dtype(np.int32))
    node.input("value")

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        context.resources[_resolve(node, context, inputs[0], Variable)] = inputs[1].copy()
        return ()

    return Deferred(run)


@operator("READ_VARIABLE", inputs=("handle",), stateful=True)
def prepare_read_variable(node: Node) -> Deferred:
    _check_handle(node, RESOURCE, np.dtype(np.int32))

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        variable = _resolve(node, context, inputs[0], Variable)
        value = context.resources.get(variable)
        if value is None:
            raise _failure(node, f"the variable {str(variable)!r} is read before it is assigned")
        if value.dtype != node.output.dtype:
            expected, found = dtype_name(node.output.dtype), dtype_name(value.dtype)
            raise _failure(node, f"variable {str(variable)!r}: expected {expected}, found {found}")
        return [value]

    return Deferred(run)


@operator("COPY_VARIABLE", inputs=("input",))
def prepare_copy_variable(node: Node) -> Copy:
    """In no file: it reads or assigns a resource variable that has become a variable tensor."""
    source = node.input("input")
    everything = View.dense(source.shape)
    return Copy((source.type,), (Move(everything, everything),))


@operator("HASHTABLE", inputs=(), options={"table_id": 0}, stateful=True)
def prepare_hashtable(node: Node) -> Deferred:
    return _give_handle(node, Table(node.options["table_id"]), shape=(1,))


@operator("HASHTABLE_IMPORT", inputs=("handle", "keys", "values"), outputs=0, stateful=True)
def prepare_hashtable_import(node: Node) -> Deferred:
    _check_handle(node, RESOURCE)
    _check_entry_types(node, node.input("keys"), node.input("values"))
    node.expect_shape(node.input("values"), node.input("keys").shape)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        table = _resolve(node, context, inputs[0], Table)
        # The first import stands, and so does the first value of a repeated key.
        if table not in context.resources:
            keys, values = (array.reshape(-1)[::-1].tolist() for array in inputs[1:])
            context.resources[table] = dict(zip(keys, values))
        return ()

    return Deferred(run)


@operator("HASHTABLE_FIND", inputs=("handle", "keys", "default"), stateful=True)
def prepare_hashtable_find(node: Node) -> Deferred:
    _check_handle(node, RESOURCE)
    default = node.input("default")
    _check_entry_types(node, node.input("keys"), default)
    node.expect_dtype(node.output, default.dtype)
    if default.size == 0:
        raise node.mismatch(default, "a value", f"shape {default.shape}")

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        handle, keys, missing = inputs[0], inputs[1], inputs[2].item(0)
        table = context.resources.get(_resolve(node, context, handle, Table))
        if table is None:
            raise _failure(node, "the table is searched before anything is imported")
        if not isinstance(next(iter(table.values()), missing), type(missing)):
            raise _failure(node, "the table holds keys and values of other types")
        found = map(table.get, keys.ravel().tolist(), itertools.repeat(missing))
        return [np.fromiter(found, default.dtype, keys.size).reshape(keys.shape)]

    return Deferred(run)


@operator("HASHTABLE_SIZE", inputs=("handle",), stateful=True)
def prepare_hashtable_size(node: Node) -> Deferred:
    _check_handle(node, RESOURCE)
    node.expect_dtype(node.output, np.int64)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        table = context.resources.get(_resolve(node, context, inputs[0], Table), ())
        return [np.array([len(table)], np.int64)]

    return Deferred(run)


def private_state(node: Node, type: TensorType, initial: Callable[[], Array]) -> PrivateState:
    label, (shape, dtype) = node.operation.label, type
    return PrivateState(label, dtype, shape, is_variable=True, owner=node.output, initial=initial)


def zero_state(node: Node, shape: Shape, dtype: npt.DTypeLike) -> PrivateState:
    return private_state(node, TensorType(shape, np.dtype(dtype)), lambda: np.zeros(shape, dtype))


def _give_handle(node: Node, key: Variable | Table, shape: Shape) -> Deferred:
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


def _resolve(node: Node, context: Context, handle: Array, kind: type) -> Any:
    if handle.dtype.kind == "i":
        return Variable.numbered(handle.item())
    key = context.resources.get(_HANDLES, {}).get(handle.tobytes())
    if not isinstance(key, kind):
        raise _failure(node, "its handle refers to no resource of the right kind")
    return key


def _check_handle(node: Node, *dtypes: np.dtype[Any]) -> None:
    handle = node.input("handle")
    node.expect_dtype(handle, *dtypes)
    node.expect_shape(handle, (), (1,))


def _check_entry_types(node: Node, keys: Tensor, values: Tensor) -> None:
    node.expect_dtype(keys, np.int64, STRING)
    node.expect_dtype(values, np.int64, STRING)


def _failure(node: Node, message: str) -> ExecutionError:
    return ExecutionError(f"{node.operation.label}: {message}")
