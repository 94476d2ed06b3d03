"""REDUCE_WINDOW and STABLEHLO_REDUCE_WINDOW."""

import math

import numpy as np

from cker.reduce_window import Spread, WindowReduction
from cker.window import Window
from interp.ir import Graph, Shape, TensorType
from interp.ops.elementwise import SIGNED, matching_inputs
from interp.ops.node import Node
from interp.ops.plan import MOST_TRACED_TURNS, Computed, Traced
from interp.ops.registry import operator
from interp.ops.rows import input_rows
from interp.ops.windows import expect_positive

_TYPES = (np.float32, np.float64, *SIGNED, np.uint8, np.bool_)
_WINDOW = ("window_dimensions", "window_strides", "window_dilations")
_LARGEST_PADDED_SIZE = 2**31
_HIGHEST_RANK = 6

# By the name of the option's value, or of the one operator in the subgraph.
_COMBINATIONS = {
    name: combination
    for combination, names in {
        "add": "ADD STABLEHLO_ADD",
        "multiply": "MUL STABLEHLO_MULTIPLY",
        "maximum": "MAXIMUM STABLEHLO_MAXIMUM",
        "minimum": "MINIMUM STABLEHLO_MINIMUM",
        "logical_and": "ALL LOGICAL_AND STABLEHLO_AND",
        "logical_or": "ANY LOGICAL_OR STABLEHLO_OR",
    }.items()
    for name in names.split()
}


@operator(
    "REDUCE_WINDOW",
    inputs=("input", "initial", *_WINDOW),
    options={"reduce_function": "UNSUPPORTED"},
    types=_TYPES,
)
def prepare_reduce_window(node: Node) -> Computed:
    x = input_rows(node)
    for role in _WINDOW:
        node.expect_shape(node.input(role), (x.rank,))
    geometry = [node.integers(node.input(role)) for role in _WINDOW]
    unchanged = Spread(x.shape, (1,) * x.rank, (0,) * x.rank)
    return _plan(node, unchanged, geometry, node.options["reduce_function"])


@operator(
    "STABLEHLO_REDUCE_WINDOW",
    inputs=("input", "initial"),
    options=dict.fromkeys((*_WINDOW, "base_dilations", "padding", "body_subgraph_index")),
    types=_TYPES,
)
def prepare_stablehlo_reduce_window(node: Node) -> Computed:
    x, body = input_rows(node), node.options["body_subgraph_index"]
    if not isinstance(body, Graph) or len(body.operations) != 1:
        raise node.unsupported("the body must be a single operation")
    dilation, padding = _sizes(node, "base_dilations", (1,)), _sizes(node, "padding", (0, 0))
    expect_positive(node, base_dilations=dilation)
    axes = zip(x.shape, dilation, padding[::2], padding[1::2])
    shape = tuple(max(0, max(0, (n - 1) * gap + 1) + low + high) for n, gap, low, high in axes)
    if math.prod(n or 1 for n in shape) > _LARGEST_PADDED_SIZE:
        raise node.unsupported(f"the padded input would have the shape {shape}")
    geometry = [_sizes(node, name, (1,)) for name in _WINDOW]
    return _plan(node, Spread(shape, dilation, padding[::2]), geometry, body.operations[0].kind)


def _sizes(node: Node, name: str, axis_default: Shape) -> Shape:
    default = axis_default * node.input("input").rank
    sizes = tuple(node.options[name] or default)
    if len(sizes) != len(default):
        raise node.error(f"expected {len(default)} values for {name}, found {sizes}")
    return sizes


def _plan(node: Node, spread: Spread, geometry: list[Shape], function: str) -> Computed:
    x, initial = matching_inputs(node, "input", "initial")
    if x.rank > _HIGHEST_RANK:
        raise node.mismatch(x, f"rank {_HIGHEST_RANK} or less", f"shape {x.shape}")
    if initial.size != 1:
        raise node.mismatch(initial, "one element", f"shape {initial.shape}")
    if function not in _COMBINATIONS:
        raise node.unsupported(f"a window cannot be reduced with {function!r}")
    expect_positive(node, **dict(zip(_WINDOW, geometry)))
    taps, stride, dilation = geometry
    window = Window(taps, stride, dilation, (0,) * x.rank)
    axes = zip(spread.shape, window.extent, window.stride)
    size = tuple(max(0, (n - span) // step + 1) for n, span, step in axes)
    outputs = (TensorType(size, x.dtype),)
    reduction = WindowReduction(spread, window, size, _COMBINATIONS[function])
    if math.prod(taps) <= MOST_TRACED_TURNS and 0 not in size:
        return Traced(outputs, reduction.tap_by_tap)
    return Computed(outputs, reduction.at_once)
