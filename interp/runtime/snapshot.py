"""A session's state as named arrays, which can be saved and restored."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from interp.errors import InputError
from interp.ir import Array, Graph, Module, Tensor
from interp.ir.graph import CUSTOM_PREFIX
from interp.ir.tensor import RESOURCE, describe_type
from interp.ops.control_flow import call_once
from interp.ops.registry import operator_of
from interp.ops.resources import Variable
from interp.runtime.executor import Executor


def get_state(executor: Executor) -> dict[str, Array]:
    """Copies of all that has a value."""
    _initialize(executor)
    arrays = {name: _find(executor, key) for name, key in _keys(executor.engine.module).items()}
    return {name: array.copy() for name, array in arrays.items() if array is not None}


def set_state(executor: Executor, values: Mapping[str, Any]) -> None:
    """Whatever `values` leaves out starts afresh. If a value is refused, nothing changes."""
    keys = _keys(executor.engine.module)
    _initialize(executor)
    arrays = {}
    for name, value in values.items():
        if name not in keys:
            raise InputError(f"there is no state {name!r}; the model's is {list(keys)}")
        arrays[keys[name]] = _checked(name, value, keys[name], _find(executor, keys[name]))
    executor.state.reset(keep_tables=True)
    _initialize(executor)
    for key, array in arrays.items():
        if isinstance(key, Tensor) and (memory := _find(executor, key)) is not None:
            memory[...] = array
        else:
            executor.resources[key] = array


def _checked(name: str, value: Any, key: Hashable, present: Array | None) -> Array:
    array = np.array(value, order="C")
    if present is None:
        return array
    may_change_shape = isinstance(key, Variable)
    if array.dtype != present.dtype or not (may_change_shape or array.shape == present.shape):
        expected, found = (describe_type(each.dtype, each.shape) for each in (present, array))
        raise InputError(f"state {name!r}: expected {expected}, found {found}")
    return array


def _initialize(executor: Executor) -> None:
    """Do what the first run would, so that it cannot overwrite what is restored."""
    for graph in executor.engine.module.graphs:
        for operation in graph.operations:
            if operation.kind == "CALL_ONCE":
                call_once(executor, operation.options["init_subgraph_index"])


def _find(executor: Executor, key: Hashable) -> Array | None:
    if isinstance(key, Tensor) and key.is_variable:
        return executor.state.variable(key)
    return executor.resources.get(key)


def _keys(module: Module) -> dict[str, Hashable]:
    """A repeated name is followed by a number."""
    holders = dict(holder for graph in module.graphs for holder in _holders(graph))
    keys: dict[str, Hashable] = {}
    for key, stem in holders.items():
        name, number = stem or "state", 1
        while name in keys:
            name, number = f"{stem or 'state'}_{number}", number + 1
        keys[name] = key
    return keys


def _holders(graph: Graph) -> Iterator[tuple[Hashable, str]]:
    """The key and name of each variable, and of each operation that may keep state of its own."""
    yield from ((tensor, tensor.name) for tensor in graph.tensors() if tensor.is_variable)
    for operation in graph.operations:
        tensors = operation.operands + operation.outputs
        if operation.kind == "VAR_HANDLE":
            yield Variable.of(operation), str(Variable.of(operation))
        elif operation.kind in ("ASSIGN_VARIABLE", "READ_VARIABLE"):
            if tensors[0].data is not None and tensors[0].dtype != RESOURCE:
                variable = Variable.numbered(tensors[0].data.item())
                yield variable, str(variable)
        elif operator_of(operation).stateful and all(t.dtype != RESOURCE for t in tensors):
            kind = operation.kind.removeprefix(CUSTOM_PREFIX)
            yield from ((tensor, f"{kind}/{tensor.name}") for tensor in operation.outputs[:1])
