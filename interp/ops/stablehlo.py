"""StableHLO's arithmetic, gather and scatter."""

from functools import partial

import numpy as np

from cker import arithmetic, stablehlo
from cker.reduction import Combination
from cker.stablehlo import Windows
from interp.ir import Graph, Shape, TensorType
from interp.ops.elementwise import FLOATS, INDICES, INTEGERS, mapped, matching_inputs
from interp.ops.movement import with_size
from interp.ops.node import Node
from interp.ops.plan import Plan, Traced
from interp.ops.registry import operator

_NUMBERS = (*FLOATS, *INTEGERS, np.bool)
_ARITHMETIC: dict[str, Combination] = {
    "STABLEHLO_ADD": "add",
    "STABLEHLO_MULTIPLY": "multiply",
    "STABLEHLO_MAXIMUM": "maximum",
    "STABLEHLO_MINIMUM": "minimum",
}
_GATHER_AXES = ("offset_dims", "collapsed_slice_dims", "start_index_map")
_SCATTER_AXES = ("update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims")


@operator(*_ARITHMETIC, inputs=("x", "y"), types=_NUMBERS)
def prepare_arithmetic(node: Node) -> Plan:
    """Integers are plain, whatever their quantisation."""
    matching_inputs(node, "x", "y")
    return mapped(node, arithmetic.call, name=_ARITHMETIC[node.kind])


@operator(
    "STABLEHLO_GATHER",
    inputs=("input", "indices"),
    options={**dict.fromkeys((*_GATHER_AXES, "slice_sizes"), ()), "index_vector_dim": 0},
)
def prepare_gather(node: Node) -> Plan:
    x, slice_sizes = node.input("input"), tuple(node.options["slice_sizes"] or ())
    windows = _windows(node, _GATHER_AXES)
    if len(slice_sizes) != x.rank or not all(
        (0 <= size <= n) if axis in windows.operand_axes else (size == 1 <= n)
        for axis, (size, n) in enumerate(zip(slice_sizes, x.shape))
    ):
        raise node.error(f"slices of {slice_sizes} do not suit {x.shape}")
    windows = _sized(windows, slice_sizes)
    kernel = partial(stablehlo.gather, windows=windows, sizes=slice_sizes)
    return Traced((TensorType(windows.shape, x.dtype),), kernel)


@operator(
    "STABLEHLO_SCATTER",
    inputs=("input", "indices", "updates"),
    types=_NUMBERS,
    options={
        **dict.fromkeys(_SCATTER_AXES, ()),
        "index_vector_dim": 0,
        "update_computation_subgraph_index": None,
    },
)
def prepare_scatter(node: Node) -> Plan:
    x, updates = matching_inputs(node, "input", "updates")
    windows = _windows(node, _SCATTER_AXES)
    node.expect_rank(updates, len(windows.shape))
    sizes = {axis: updates.shape[i] for i, axis in zip(windows.window_axes, windows.operand_axes)}
    windows = _sized(windows, tuple(sizes.get(axis, 1) for axis in range(x.rank)))
    node.expect_shape(updates, windows.shape)
    kernel = partial(stablehlo.scatter, windows=windows, combination=_combination(node))
    return Traced((x.type,), kernel)


def _windows(node: Node, option_names: tuple[str, str, str]) -> Windows:
    """The checked axes, with a size of 1 for now on each window axis."""
    x, indices = node.input("input"), node.input("indices")
    node.expect_dtype(indices, *INDICES)
    index_axis = node.axis(node.options["index_vector_dim"], indices.rank + 1)
    window_axes, dropped, started = (tuple(node.options[name] or ()) for name in option_names)
    batch = with_size(indices.shape, index_axis)
    kept = tuple(axis for axis in range(x.rank) if axis not in dropped)
    rank = len(batch) + len(window_axes)
    if not (
        list(window_axes) == sorted(set(window_axes) & set(range(rank)))
        and len(window_axes) == len(kept) == x.rank - len(dropped)
        and len(set(started) & set(range(x.rank)))
        == len(started)
        == (*indices.shape, 1)[index_axis]
    ):
        found = ", ".join(f"{name} {node.options[name]}" for name in option_names)
        raise node.error(f"{found} do not suit the shapes {x.shape} and {indices.shape}")
    sizes = iter(batch)
    shape = tuple(1 if axis in window_axes else next(sizes) for axis in range(rank))
    return Windows(shape, window_axes, kept, started, index_axis)


def _sized(windows: Windows, window_shape: Shape) -> Windows:
    shape = list(windows.shape)
    for window_axis, axis in zip(windows.window_axes, windows.operand_axes):
        shape[window_axis] = window_shape[axis]
    return windows._replace(shape=tuple(shape))


def _combination(node: Node) -> Combination | None:
    """What the subgraph does with an old value and an update. None if it keeps the update."""
    body = node.options["update_computation_subgraph_index"]
    if isinstance(body, Graph):
        match body.operations:
            case []:
                return None
            case [only] if only.kind in _ARITHMETIC:
                return _ARITHMETIC[only.kind]
    raise node.unsupported(f"an update must replace, or be one of {', '.join(_ARITHMETIC)}")
