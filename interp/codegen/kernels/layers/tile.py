"""The register tile: the inner loop of every convolution and matrix product."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any, NamedTuple

from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import broadcast, combine_neighbours
from interp.codegen.emit.types import INT64
from interp.codegen.emit.value import Index, Value, concatenate
from interp.codegen.kernels.layers.epilogue import Piece
from interp.codegen.kernels.layers.products import Product
from interp.ir import DType

# Enough multiplications in a loop's body to hide the loop's own instructions.
_PRODUCTS_PER_TURN = 24
CACHE_LINE = 64


class Tile(NamedTuple):
    """`rows` by `columns` pixels, each with `vectors` accumulators."""

    rows: int
    columns: int
    vectors: int
    fold: int = 1
    """How many neighbouring lanes share a channel, each summing its own part of the depth.

    This fills the vectors of a layer with few channels, or with an awkward number of them.
    """

    @property
    def pixels(self) -> int:
        return self.rows * self.columns


class Depth(NamedTuple):
    """What one sum runs over: a contiguous run of operands, at each point of some outer loops."""

    run: int
    loops: tuple[tuple[int, int], ...] = ()
    """The count and the stride of each."""

    @property
    def runs(self) -> int:
        return math.prod(count for count, _ in self.loops)

    def steps(self, product: Product, fold: int) -> int:
        """How many multiplications each accumulator takes."""
        return self.runs * -(-self.run // (fold * product.group))


class Lookahead(NamedTuple):
    """A tile's share of the weights that come next, which it prefetches as it goes."""

    start: Pointer
    stride: Value
    """The bytes to move on by at each step."""
    lines: int
    """How many cache lines a step asks for."""


class Surplus(NamedTuple):
    """Steps to take again, with what capping has taken off their weights.

    The `words` start with where each panel's entries do. An entry has a vector with the step's
    index in each of the depth's loops and within its run, and then the weights.
    """

    words: Pointer
    panel: Index
    entry_words: int


class Halving(NamedTuple):
    """A panel holds its weights, less `offset`, in a type of half the width. Loads widen them."""

    dtype: DType
    offset: int = 0


@dataclass(frozen=True)
class TileProduct:
    """Multiplies pixels by a panel: vectors of initial sums, then of weights, in the order read."""

    product: Product
    depth: Depth
    vectors: int
    fold: int
    ahead: Lookahead | None = None
    surplus: Surplus | None = None
    halving: Halving | None = None

    def emit(self, x: Pointer, pixels: Sequence[int], panel: Pointer) -> list[list[Value]]:
        """The accumulators of each pixel, which starts at that offset from `x`."""
        initial = self._initial(panel)
        weights = panel + self._initial_words(x.function.target.lanes)
        state: list[Any] = [
            weights,
            self.ahead.start if self.ahead else weights,
            *initial * len(pixels),
        ]
        state = self._nest(self.depth.loops, x, pixels, state)
        totals = (self._again(self.surplus, x, pixels, state) if self.surplus else state)[2:]
        return [
            totals[start : start + self.vectors] for start in range(0, len(totals), self.vectors)
        ]

    def _nest(
        self, loops: Sequence[tuple[int, int]], x: Pointer, pixels: Sequence[int], state: list[Any]
    ) -> list[Any]:
        """`state` is the next weights, the next address to prefetch, and the accumulators."""
        if not loops:
            return self._run(x, pixels, state)
        (count, stride), *inner = loops
        with x.function.loop(0, count, carried=state) as loop:
            loop.carried = self._nest(inner, x + loop.index * stride, pixels, loop.carried)
        return loop.carried

    def _run(self, x: Pointer, pixels: Sequence[int], state: list[Any]) -> list[Any]:
        stride = self.fold * self.product.group
        steps, rest = divmod(self.depth.run, stride)
        if rest and self.product is not Product.FLOATS:
            # Integers beyond the run meet zero weights. A float there could be infinite.
            steps, rest = steps + 1, 0
        unrolled = min(steps, -(-_PRODUCTS_PER_TURN // (len(state) - 2)), 8)
        looped = steps - steps % unrolled if steps else 0
        if looped:
            with x.function.loop(0, looped * stride, unrolled * stride, state) as loop:
                start = x + loop.index
                for step in range(unrolled):
                    loop.carried = self._step(
                        start + step * stride, pixels, loop.carried, self.fold
                    )
            state = loop.carried
        for step in range(looped, steps):
            state = self._step(x + step * stride, pixels, state, self.fold)
        return self._step(x + steps * stride, pixels, state, rest) if rest else state

    def _again(
        self, surplus: Surplus, x: Pointer, pixels: Sequence[int], state: list[Any]
    ) -> list[Any]:
        function, bounds = x.function, surplus.words + surplus.panel
        first, last = ((bounds + n).load().astype(function.index_dtype) for n in (0, 1))
        strides = [*(stride for _, stride in self.depth.loops), self.fold * self.product.group]
        with function.loop(first, last, surplus.entry_words, state[2:]) as loop:
            entry = surplus.words + loop.index
            for position, stride in enumerate(strides):
                x += (entry + position).load().astype(function.index_dtype) * stride
            own = [entry + function.target.lanes, None, *loop.carried]
            loop.carried = replace(self, ahead=None)._step(x, pixels, own, self.fold)[2:]
        return [*state[:2], *loop.carried]

    def _step(self, x: Pointer, pixels: Sequence[int], state: list[Any], words: int) -> list[Any]:
        panel, wanted, *totals = state
        if self.ahead:
            for line in range(self.ahead.lines):
                (wanted + line * CACHE_LINE).prefetch()
            wanted += self.ahead.stride
        words_per_vector = x.function.target.lanes // (2 if self.halving else 1)
        # Each operand is loaded just before its first use, and the fewer kind stays in registers.
        order = [(pixel, vector) for pixel in range(len(pixels)) for vector in range(self.vectors)]
        if len(pixels) < self.vectors:
            order.sort(key=lambda pair: pair[1])
        operands: dict[int, Value] = {}
        weights: dict[int, Value] = {}
        for pixel, vector in order:
            if vector not in weights:
                weights[vector] = self._weights(panel + vector * words_per_vector)
            if pixel not in operands:
                operands[pixel] = self._operand(x, pixels[pixel], words)
            at = pixel * self.vectors + vector
            totals[at] = self._accumulate(totals[at], operands[pixel], weights[vector])
        return [panel + self.vectors * words_per_vector, wanted, *totals]

    def _weights(self, at: Pointer) -> Value:
        lanes, product = at.function.target.lanes, self.product
        if not self.halving:
            return at.load(lanes)
        dtype, offset = self.halving
        widened = at.view(dtype).load(lanes * product.group).astype(product.weight)
        return (widened + offset if offset else widened).view(product.word)

    def _initial(self, panel: Pointer) -> list[Value]:
        lanes = panel.function.target.lanes
        return [(panel + vector * lanes).load(lanes) for vector in range(self.vectors)]

    def _initial_words(self, lanes: int) -> int:
        return self.vectors * lanes

    def _accumulate(self, total: Value, x: Value, weights: Value) -> Value:
        return self.product.accumulate(total, x, weights)

    def _operand(self, x: Pointer, pixel: int, words: int) -> Value:
        x, lanes, word = x + pixel, x.function.target.lanes, self.product.word
        if words == self.fold == 2:
            return x.view(INT64).load().splat(lanes // 2).view(word)
        return broadcast(x.view(word).load(words, self.fold), lanes)


def unfolded_runs(
    totals: Sequence[Sequence[Value]],
    offsets: Sequence[int],
    channels: int,
    fold: int,
    may_join: bool,
) -> Iterator[Piece]:
    """Each pixel's sums, which belong at its offset. Neighbours are joined to fill vectors."""
    lanes, first = totals[0][0].function.target.lanes, 0
    may_join = may_join and channels * fold % lanes == 0
    for end in range(1, len(totals) + 1):
        if may_join and end < len(totals) and offsets[end] == offsets[end - 1] + channels:
            continue
        joined = [total for pixel in totals[first:end] for total in pixel]
        length = (end - first) * channels
        for start, sums in zip(range(0, length, lanes), _unfold(joined, fold)):
            yield Piece(sums, min(lanes, length - start), offsets[first] + start, start % channels)
        first = end


def _unfold(totals: Sequence[Value], fold: int) -> list[Value]:
    """Add up the lanes that share a channel. Each `fold` accumulators make one vector."""
    vectors, lanes = list(totals), totals[0].function.target.lanes
    if totals[0].lanes < lanes:  # the multiplication has added them up
        return [concatenate(group).splat(lanes) for group in batched(vectors, fold)]
    for _ in range(fold.bit_length() - 1):
        vectors = [combine_neighbours(pair[0], pair[-1]) for pair in batched(vectors, 2)]
    return vectors
