"""Register tiles for instructions that sum a channel's whole fold, and not one word to a lane."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from interp.codegen.emit.dots import dot_across, dot_matrices
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, INT64
from interp.codegen.emit.value import Value, concatenate, split
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import TileProduct
from interp.codegen.target import Target


def is_wide(product: Product, fold: int, target: Target) -> bool:
    return product is Product.SIGNED_QUADS and fold == target.dot_words > 1


def tile_kind(product: Product, fold: int, target: Target) -> type[TileProduct]:
    if not is_wide(product, fold, target):
        return TileProduct
    return _Across if target.dot_pixels == 1 else _Matrices


@dataclass(frozen=True)
class _Wide(TileProduct):
    """A panel starts with one word for each channel, and not one for each lane."""

    def _initial_words(self, lanes: int) -> int:
        return self.vectors * lanes // self.fold


@dataclass(frozen=True)
class _Across(_Wide):
    """A vector holds one channel's weights, and its accumulator is a scalar."""

    def _initial(self, panel: Pointer) -> list[Value]:
        return [(panel + vector).load() for vector in range(self.vectors)]

    def _accumulate(self, total: Value, x: Value, weights: Value) -> Value:
        return dot_across(total, x, weights)


@dataclass(frozen=True)
class _Matrices(_Wide):
    """A vector holds two channels' weights, and its accumulator their sums for two pixels."""

    def emit(self, x: Pointer, pixels: Sequence[int], panel: Pointer) -> list[list[Value]]:
        pairs: list[Any] = list(zip(pixels[::2], [*pixels[1::2], pixels[-1]]))
        totals = [[split(total, 2) for total in pair] for pair in super().emit(x, pairs, panel)]
        return [[halves[at % 2] for halves in totals[at // 2]] for at in range(len(pixels))]

    def _initial(self, panel: Pointer) -> list[Value]:
        return [(panel + 2 * vector).load(2).splat(4) for vector in range(self.vectors)]

    def _operand(self, x: Pointer, pixel: Any, words: int) -> Value:
        return concatenate([(x + offset).view(INT64).load() for offset in pixel]).view(INT32)

    def _accumulate(self, total: Value, x: Value, weights: Value) -> Value:
        return dot_matrices(total, x, weights)
