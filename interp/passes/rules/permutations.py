"""How each operator reads a tensor whose axes are stored in another order.

A tensor has the permutation `p` if it equals `TRANSPOSE(stored, p)`: its axis `i` is the stored
axis `p[i]`.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from interp.ir import Operation, Shape
from interp.ops.builder import Input
from interp.passes.rules.common import (
    RESHAPES,
    UNARY,
    axes_of,
    extent,
    integers,
    is_expressible,
    values,
)

type Permutation = tuple[int, ...]

_ELEMENTWISE = (
    f"{UNARY}|CAST|QUANTIZE|DEQUANTIZE|LOGICAL_NOT|ADD|SUB|MUL|DIV|MAXIMUM|MINIMUM|POW|PRELU|ADD_N"
    "|SQUARED_DIFFERENCE|EQUAL|NOT_EQUAL|LESS|LESS_EQUAL|GREATER|GREATER_EQUAL|SELECT_V2"
)
# A quantised REDUCE_PROD rounds after each factor, so its order is part of its result.
_REDUCTIONS = "MEAN|SUM|REDUCE_MAX|REDUCE_MIN|REDUCE_ANY|REDUCE_ALL|ARG_MAX|ARG_MIN"
_SLICE_MASKS = ("begin_mask", "end_mask", "shrink_axis_mask")
_HIGHEST_RANK = 5  # what every one of these operators takes in LiteRT


class Permuted(NamedTuple):
    """The same operation on stored tensors."""

    settings: dict[int, Input]
    """New values for the inputs at these positions. Every other input is data, and is permuted."""
    options: dict[str, Any]
    output: Permutation
    kind: str | None = None


def inverse(permutation: Sequence[int]) -> Permutation:
    return tuple(sorted(range(len(permutation)), key=permutation.__getitem__))


def arranged(items: Sequence[int], order: Sequence[int]) -> Shape:
    return tuple(items[axis] for axis in order)


def moves_elements(permutation: Permutation, signature: Shape) -> bool:
    """Whether a tensor of this shape and permutation differs in memory from the stored one."""
    stored = [axis for axis, n in zip(permutation, signature) if n != 1]
    return stored != sorted(stored)


def data_positions(operation: Operation) -> range:
    if _PERMUTERS.get(operation.kind) in (_elementwise, _concatenation, _pack):
        return range(len(operation.inputs))
    return range(1, 2) if operation.kind == "SPLIT" else range(1)


def permute(operation: Operation, permutation: Permutation) -> Permuted | None:
    """None if the operation needs its inputs as they are."""
    permuter, data = _PERMUTERS.get(operation.kind), data_positions(operation)
    settings = [t for i, t in enumerate(operation.inputs) if t and i not in data]
    tensors = (*operation.operands, *operation.outputs)
    if (
        permuter is None
        or not (permuter is _reshape or all(tensor.is_constant for tensor in settings))
        or any(tensor.rank > _HIGHEST_RANK for tensor in tensors)
        or any(tensor.quantization and not tensor.quantization.per_tensor for tensor in tensors)
    ):
        return None
    return permuter(operation, permutation)


def _without(permutation: Permutation, axes: Collection[int]) -> Permutation:
    """The permutation of a tensor that has lost these axes."""
    kept = [stored for axis, stored in enumerate(permutation) if axis not in axes]
    return tuple(map(sorted(kept).index, kept))


def _elementwise(operation: Operation, p: Permutation) -> Permuted | None:
    widened = (tensor for tensor in operation.operands if tensor.rank < len(p))
    fits = all(is_expressible(tensor.shape_signature) for tensor in widened)
    return Permuted({}, {}, p) if fits and operation.outputs[0].rank == len(p) else None


def _along_last_axis(operation: Operation, p: Permutation) -> Permuted | None:
    return Permuted({}, {}, p) if p[-1] == len(p) - 1 else None


def _with_entry_per_axis(operation: Operation, p: Permutation) -> Permuted:
    """PADV2's last operand is its fill value, which has no entries."""
    tables = operation.operands[1 : 2 if operation.kind == "PADV2" else None]
    order = list(inverse(p))
    return Permuted({i: values(table)[order] for i, table in enumerate(tables, 1)}, {}, p)


def _strided_slice(operation: Operation, p: Permutation) -> Permuted | None:
    options = operation.options
    if options.get("ellipsis_mask") or options.get("new_axis_mask"):
        return None
    if operation.operands[1].size != len(p):
        return None
    flagged = {m: [i for i in range(len(p)) if options.get(m, 0) >> i & 1] for m in _SLICE_MASKS}
    masks = {mask: sum(1 << p[axis] for axis in axes) for mask, axes in flagged.items()}
    settings = _with_entry_per_axis(operation, p).settings
    return Permuted(settings, masks, _without(p, flagged["shrink_axis_mask"]))


def _concatenation(operation: Operation, p: Permutation) -> Permuted:
    return Permuted({}, {"axis": p[operation.options.get("axis", 0)]}, p)


def _pack(operation: Operation, p: Permutation) -> Permuted:
    axis = operation.options.get("axis", 0) % (len(p) + 1)
    shifted = [stored + (stored >= axis) for stored in p]
    return Permuted({}, {}, (*shifted[:axis], axis, *shifted[axis:]))


def _unpack(operation: Operation, p: Permutation) -> Permuted:
    axis = operation.options.get("axis", 0) % len(p)
    return Permuted({}, {"axis": p[axis]}, _without(p, [axis]))


def _along_axes(operation: Operation, p: Permutation) -> Permuted:
    position = {"SPLIT": 0, "SPLIT_V": 2}.get(operation.kind, 1)
    named = operation.operands[position]
    axes = np.array(arranged(p, integers(named)), named.dtype).reshape(named.shape)
    drops_axes = operation.outputs[0].rank < len(p)
    return Permuted({position: axes}, {}, _without(p, axes_of(named, len(p))) if drops_axes else p)


def _resize(operation: Operation, p: Permutation) -> Permuted | None:
    """An integer bilinear resize rounds by rows and columns in a fixed order."""
    exact = operation.kind != "RESIZE_BILINEAR" or operation.outputs[0].dtype.kind == "f"
    if len(p) != 4 or {p[1], p[2]} != {1, 2} or not exact:
        return None
    return Permuted({1: values(operation.operands[1])[[p[1] - 1, p[2] - 1]]}, {}, p)


def _reshape(operation: Operation, p: Permutation) -> Permuted | None:
    """Possible where the axes that it joins are stored next to each other, in order."""
    source, target = operation.operands[0].shape_signature, operation.outputs[0].shape_signature
    stored = [axis for axis in inverse(p) if source[axis] != 1]
    groups = _matching_groups(source, target)
    if not groups or not moves_elements(p, source) or not is_expressible(target):
        return None
    groups.sort(key=lambda group: stored.index(group[0][0]))
    if [axis for joined, _ in groups for axis in joined] != stored:
        return None
    moved = iter(axis for _, made in groups for axis in made)
    order = [axis if n == 1 else next(moved) for axis, n in enumerate(target)]
    return Permuted({1: np.array(arranged(target, order), np.int32)}, {}, inverse(order), "RESHAPE")


def _matching_groups(source: Shape, target: Shape) -> list[tuple[list[int], list[int]]]:
    """The shortest runs of axes that hold the same elements in both shapes, unit axes left out."""
    sizes = [[extent([n]) for n in shape] for shape in (source, target)]
    if extent(source) != extent(target) or 0 in source:
        return []
    axes = [iter([axis for axis, n in enumerate(side) if n != 1]) for side in sizes]
    groups = []
    for first in axes[0]:
        group: tuple[list[int], list[int]] = [first], []
        counts = [sizes[0][first], 1]
        while counts[0] != counts[1]:
            side = int(counts[1] < counts[0])
            group[side].append(next(axes[side]))
            counts[side] *= sizes[side][group[side][-1]]
        groups.append(group)
    return groups


_FAMILIES: dict[str, Callable[[Operation, Permutation], Permuted | None]] = {
    _ELEMENTWISE: _elementwise,
    "SOFTMAX|LOG_SOFTMAX|L2_NORMALIZATION": _along_last_axis,
    "PAD|PADV2|MIRROR_PAD|SLICE|TILE": _with_entry_per_axis,
    "STRIDED_SLICE": _strided_slice,
    "CONCATENATION": _concatenation,
    "PACK": _pack,
    "UNPACK": _unpack,
    f"{_REDUCTIONS}|SPLIT|SPLIT_V|REVERSE_V2": _along_axes,
    "RESIZE_BILINEAR|RESIZE_NEAREST_NEIGHBOR": _resize,
    RESHAPES: _reshape,
}
_PERMUTERS = {kind: permuter for kinds, permuter in _FAMILIES.items() for kind in kinds.split("|")}
