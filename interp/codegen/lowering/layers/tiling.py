"""Choose register tiles by a model of a core that multiplies twice and loads twice a cycle."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import Depth, Tile
from interp.codegen.kernels.layers.wide_tiles import is_wide
from interp.codegen.target import Target

MULTIPLIES_PER_CYCLE = LOADS_PER_CYCLE = 2
INSTRUCTIONS_PER_CYCLE = 4
_MULTIPLY_LATENCY = 5  # with some to spare
_LEVEL2_BYTES_PER_CYCLE = 24
_LEVEL3_BYTES_PER_CYCLE = 32  # of which part hides behind the multiplications
_CYCLES_PER_TILE = 8
_MOST_VECTORS = 8
_TILES_KEPT = 40
TILE_RANKS = 6  # how many of the best tiles are worth measuring
_RELUCTANCE = 0.001  # what each accumulator must gain, to be worth the time to compile it


class Workload(NamedTuple):
    product: Product
    depth: Depth
    rows: int
    columns: int
    channels: int
    finish_cost: float
    joins_pixels: bool = True
    """Whether a vector of results may span pixels."""
    fold: int | None = None
    """If it is not free to be chosen."""


def choose_tile(work: Workload, target: Target) -> tuple[Tile, float]:
    """The best tile by the model, and the cycles that an image then takes."""
    return _ranked(work, target)[0]


def runner_up(work: Workload, target: Target, rank: int) -> Tile:
    """The tile that many places behind the best, among those that sum in the same order."""
    ranked = _ranked(work, target)
    if not rank:
        return ranked[0][0]
    alike = [tile for tile, _ in ranked if tile.fold == ranked[0][0].fold]
    # Tiles of one shape differ little, so the best of each width and area stands for them.
    distinct = {(tile.vectors, tile.pixels): tile for tile in reversed(alike)}
    return sorted(distinct.values(), key=alike.index)[: rank + 1][-1]


@functools.lru_cache(1024)
def _ranked(work: Workload, target: Target) -> list[tuple[Tile, float]]:
    estimates = ((tile, _cycles(work, tile, target)) for tile in _candidates(work, target))
    return sorted(estimates, key=lambda estimate: estimate[1])[:_TILES_KEPT]


def streaming_cycles(weight_bytes: int, target: Target) -> float:
    """What one pass over weights adds, where they do not stay in the second cache."""
    return weight_bytes / _LEVEL3_BYTES_PER_CYCLE if weight_bytes > target.level2_bytes // 2 else 0


def even_share(total: int, most: int) -> int:
    """The least size that covers `total` in as few pieces as `most` does."""
    return -(-total // -(-total // most))


def _candidates(work: Workload, target: Target) -> Iterator[Tile]:
    # Without a fused instruction, a product needs a register of its own.
    spare = 1 if work.product.word.kind == "f" or target.dots_bytes else 2
    for fold in _folds(work, target):
        # Scalar accumulators are best finished as just one vector.
        most_vectors = fold if target.dot_words == target.lanes == fold > 1 else _MOST_VECTORS
        if work.product is Product.CAPPED_QUADS and work.rows * work.columns > 2:
            most_vectors = min(
                2 * fold, most_vectors
            )  # a wider panel has more steps with a surplus
        for vectors in range(1, min(-(-work.channels * fold // target.lanes), most_vectors) + 1):
            room = target.registers - spare
            most = max((room - vectors) // vectors, min(room // (vectors + 1), vectors))
            most *= _pixels_at_once(work, fold, target)
            sizes = {
                (even_share(work.rows, rows), even_share(work.columns, most // rows))
                for rows in range(1, min(most, work.rows) + 1)
            }
            yield from (Tile(rows, columns, vectors, fold) for rows, columns in sorted(sizes))


def _folds(work: Workload, target: Target) -> Iterator[int]:
    pixels = work.rows * work.columns
    if work.fold:
        yield work.fold
        return
    if is_wide(work.product, target.dot_words, target) and pixels >= target.dot_pixels:
        yield target.dot_words
        return
    for fold in (1 << power for power in range(target.lanes.bit_length())):
        yield fold
        # A single vector takes a load for each product, which two in a row would share.
        vectors, rest = divmod(work.channels * fold, target.lanes)
        if vectors > 1 and not rest and pixels > 8:
            return


def _pixels_at_once(work: Workload, fold: int, target: Target) -> int:
    return target.dot_pixels if is_wide(work.product, fold, target) else 1


def _cycles(work: Workload, tile: Tile, target: Target) -> float:
    full, rest = divmod(work.channels, tile.vectors * target.lanes // tile.fold)
    per_tile = full * _panel_cycles(work, tile, target)
    if rest:
        # A second copy of the code takes time to compile, so it has to gain something.
        narrower = tile._replace(vectors=-(-rest * tile.fold // target.lanes))
        per_tile += _panel_cycles(work, narrower, target) * (1.05 if full else 1)
    return -(-work.rows // tile.rows) * -(-work.columns // tile.columns) * per_tile


def _panel_cycles(work: Workload, tile: Tile, target: Target) -> float:
    steps, totals = work.depth.steps(work.product, tile.fold), tile.pixels * tile.vectors
    products = -(-tile.pixels // _pixels_at_once(work, tile.fold, target)) * tile.vectors
    multiplying = products * work.product.multiplications / MULTIPLIES_PER_CYCLE
    loads = (tile.pixels + tile.vectors) / LOADS_PER_CYCLE
    if target.vector_bytes == 32 and work.product is Product.FLOATS:
        loads = max(loads, tile.pixels)  # AVX2 broadcasts one operand a cycle
    step_bytes = tile.vectors * target.vector_bytes
    streaming = step_bytes / _LEVEL2_BYTES_PER_CYCLE * (steps * step_bytes > target.level1_bytes)
    # Loads never hide completely behind multiplications.
    step = max(multiplying, loads, streaming, _MULTIPLY_LATENCY) + 0.1 * loads
    if target.is_microcontroller:
        step = (multiplying + loads) * MULTIPLIES_PER_CYCLE / INSTRUCTIONS_PER_CYCLE
    joins = work.joins_pixels and tile.vectors * target.lanes == work.channels * tile.fold
    runs, length = (1, totals) if joins else (tile.pixels, tile.vectors)
    if joins and work.columns != tile.columns:
        runs, length = tile.rows, tile.columns * tile.vectors
    unfolding = sum(-(-length // (2 << level)) for level in range(tile.fold.bit_length() - 1))
    instructions = totals + runs * (4 * unfolding + -(-length // tile.fold) * work.finish_cost)
    cycles = steps * step + instructions / INSTRUCTIONS_PER_CYCLE + _CYCLES_PER_TILE
    return cycles * (1 + _RELUCTANCE * totals)
