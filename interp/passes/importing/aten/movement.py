"""Views, slices, joins and pads."""

import functools
from collections.abc import Sequence
from typing import Literal

from interp.ir import DType, Operation
from interp.passes.importing.blocks import indexing, movement
from interp.passes.importing.blocks.movement import PadMode, reshape
from interp.passes.importing.blocks.sizes import LARGEST, as_size, ceil_divide, entries, product
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value, as_value, op

type Sizes = Sequence[Size]

views = functools.partial(converts, widens="nothing", gives_view=True)

_PAD_MODES: dict[str, PadMode] = {
    "constant": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


@views(*(f"aten::{name}" for name in ("alias", "detach", "contiguous", "to", "type_as")))
@converts("aten::clone", "aten::_to_copy", "aten::lift_fresh_copy", widens="nothing")
def identity(x: Value, like: Value | None = None, dtype: DType | None = None) -> Value:
    return x


@converts("aten::copy", widens="nothing")
def copy(x: Value, src: Value) -> Value:
    return movement.broadcast(src, x.sizes)


@converts("aten::sym_size", widens="nothing")
def size(x: Value, dim: int) -> Value:
    return as_value(x.sizes[dim])


@converts("aten::sym_numel", widens="nothing")
def count(x: Value) -> Value:
    return as_value(product(x.sizes))


@views("aten::view", "aten::_unsafe_view", "aten::reshape")
def view(x: Value, *, size: Sizes = (), shape: Sizes = ()) -> Value:
    return reshape(x, entries(size or shape))


@views("aten::flatten")
def flatten(x: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    return movement.flatten(x, x.axis(start_dim), x.axis(end_dim) + 1)


@views("aten::unflatten")
def unflatten(x: Value, dim: int, sizes: Sizes) -> Value:
    return reshape(x, [*x.sizes[: x.axis(dim)], *entries(sizes), *x.sizes[x.axis(dim) + 1 :]])


@views("aten::squeeze")
def squeeze(x: Value, dim: int | Sequence[int] | None = None) -> Value:
    axes = range(x.rank) if dim is None else [dim] if isinstance(dim, int) else dim
    return x.squeeze(*(axis for axis in axes if x.rank and x.signature[axis] == 1))


@views("aten::unsqueeze")
def unsqueeze(x: Value, dim: int) -> Value:
    return x.unsqueeze(dim)


@views("aten::permute")
def permute(x: Value, dims: Sequence[int]) -> Value:
    return x.transpose(*dims)


@views("aten::transpose", "aten::t")
def transpose(x: Value, dim0: int = 0, dim1: int = -1) -> Value:
    order = list(range(x.rank))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return x.transpose(*order)


@views("aten::expand")
def expand(x: Value, size: Sizes, implicit: bool = False) -> Value:
    return movement.expand(x, [1 if n == -1 else n for n in entries(size)])


@views("aten::slice")
def cut(
    x: Value, dim: int = 0, start: Size | None = None, end: Size | None = None, step: Size = 1
) -> Value:
    bounds = [0 if start is None else start, LARGEST if end is None else end, step]
    return movement.cut(x, dim, *entries(bounds))


@views("aten::select")
def select(x: Value, dim: int, index: Size) -> Value:
    return indexing.take(x, as_value(index), dim)


@views("aten::split_with_sizes")
def split_with_sizes(x: Value, split_sizes: Sizes, dim: int = 0) -> list[Value]:
    return movement.split(x, dim, entries(split_sizes))


@views("aten::split", "aten::chunk")
def split(
    x: Value, split_size: Size | None = None, dim: int = 0, *, chunks: int = 1, node: Operation
) -> list[Value]:
    length = ceil_divide(x.sizes[dim], chunks) if split_size is None else as_size(split_size)
    return movement.split(x, dim, [length] * len(node.outputs))


@views("aten::unbind")
def unbind(x: Value, dim: int = 0) -> list[Value]:
    return [select(x, dim, index) for index in range(x.extent(dim))]


@converts("aten::cat", "aten::stack", widens="nothing")
def join(tensors: Sequence[Value], dim: int = 0, *, node: Operation) -> Value:
    parts = [part.cast(node.outputs[0].dtype) for part in tensors]
    if node.kind == "aten::stack":
        return movement.stack(parts, dim)
    return movement.concatenate([part for part in parts if part.signature != (0,)] or parts, dim)


@converts("aten::repeat")
def repeat(x: Value, repeats: Sizes) -> Value:
    return movement.tile(reshape(x, [*[1] * (len(repeats) - x.rank), *x.sizes]), entries(repeats))


@converts("aten::flip")
def flip(x: Value, dims: Sequence[int]) -> Value:
    return functools.reduce(movement.flip, dims, x)


@converts("aten::roll")
def roll(x: Value, shifts: Sizes, dims: Sequence[int] = ()) -> Value:
    if not dims:
        return reshape(roll(movement.flatten(x), shifts, [0]), x.sizes)
    for shift, axis in zip(entries(shifts), dims):
        n = x.sizes[axis]
        x = op("GATHER", x, (movement.iota(n) - shift) % n, axis=x.axis(axis))
    return x


@converts("aten::pad", "aten::constant_pad_nd")
def pad(
    x: Value,
    pad: Sizes,
    mode: Literal["constant", "reflect", "replicate", "circular"] = "constant",
    value: float | None = None,
) -> Value:
    amounts = [*entries(pad), *[0] * (2 * x.rank - len(pad))]
    margins = list(zip(amounts[::2], amounts[1::2]))[::-1]
    return movement.pad(x, margins, _PAD_MODES[mode], value or 0)


@converts("aten::pixel_shuffle")
def pixel_shuffle(x: Value, upscale_factor: int) -> Value:
    return movement.depth_to_space(x, upscale_factor, channel_major=True)


@converts("aten::pixel_unshuffle")
def pixel_unshuffle(x: Value, downscale_factor: int) -> Value:
    return movement.space_to_depth(x, downscale_factor, channel_major=True)


@converts("aten::triu", "aten::tril")
def triangle(x: Value, diagonal: Size = 0, *, node: Operation) -> Value:
    return movement.triangle(x, diagonal, upper=node.kind == "aten::triu")
