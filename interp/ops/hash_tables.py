"""Hash tables, which a session keeps and a graph reaches by handle."""

import weakref
from collections.abc import Sequence

import numpy as np

from cker.hash_table import HashTable
from interp.ir import Array, Tensor, TensorType
from interp.ir.tensor import RESOURCE, STRING
from interp.ops.handles import TableKey, check_handle, failure, give_handle, resolve
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Context, Deferred
from interp.ops.registry import operator

# The plans for every shape share a table, for as long as one of them lives.
_constant_tables = weakref.WeakValueDictionary[tuple[Tensor, Tensor], HashTable]()


@operator("HASHTABLE", inputs=(), stateful=True)
def prepare_hashtable(node: Node) -> Deferred:
    return give_handle(node, TableKey.of(node.operation), shape=(1,))


@operator("HASHTABLE_IMPORT", inputs=("handle", "keys", "values"), outputs=0, stateful=True)
def prepare_hashtable_import(node: Node) -> Deferred:
    check_handle(node, RESOURCE)
    _entries(node)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        key = resolve(node, context, inputs[0], TableKey)
        if key not in context.resources:  # the first import stands
            context.resources[key] = HashTable(*inputs[1:])
        return ()

    return Deferred(run)


@operator("HASHTABLE_FIND", inputs=("handle", "wanted", "default"), stateful=True)
def prepare_hashtable_find(node: Node) -> Deferred:
    check_handle(node, RESOURCE)
    wanted, default = _search(node)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        table = context.resources.get(resolve(node, context, inputs[0], TableKey))
        if table is None:
            raise failure(node, "the table is searched before anything is imported")
        if table.dtypes != (wanted.dtype, default.dtype):
            raise failure(node, "the table holds keys and values of other types")
        return [table.find(*inputs[1:])]

    return Deferred(run)


@operator("HASHTABLE_SIZE", inputs=("handle",), stateful=True)
def prepare_hashtable_size(node: Node) -> Deferred:
    check_handle(node, RESOURCE)
    node.expect_dtype(node.output, np.int64)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        table = context.resources.get(resolve(node, context, inputs[0], TableKey), ())
        return [np.array([len(table)], np.int64)]

    return Deferred(run)


@operator("FIND_IN_CONSTANTS", inputs=("wanted", "default", "keys", "values"))
def prepare_find_in_constants(node: Node) -> Computed:
    """In no file: it searches a table that was filled from constants."""
    (wanted, default), (keys, values) = _search(node), _entries(node)
    node.expect_dtype(wanted, keys.dtype)
    node.expect_dtype(default, values.dtype)
    if (table := _constant_tables.get((keys, values))) is None:
        table = _constant_tables[keys, values] = HashTable(node.value(keys), node.value(values))
    found = TensorType(wanted.shape, values.dtype)
    return Computed((found,), lambda wanted, default, *_: table.find(wanted, default))


def _entries(node: Node) -> tuple[Tensor, Tensor]:
    keys, values = _keys_and_values(node, "keys", "values")
    node.expect_shape(values, keys.shape)
    return keys, values


def _search(node: Node) -> tuple[Tensor, Tensor]:
    wanted, default = _keys_and_values(node, "wanted", "default")
    node.expect_dtype(node.output, default.dtype)
    if default.size == 0:
        raise node.mismatch(default, "a value", f"shape {default.shape}")
    return wanted, default


def _keys_and_values(node: Node, *roles: str) -> tuple[Tensor, Tensor]:
    keys, values = map(node.input, roles)
    for tensor in (keys, values):
        node.expect_dtype(tensor, np.int64, STRING)
    return keys, values
