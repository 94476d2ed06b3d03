"""The contraction: convolutions and, as images one pixel wide, matrix products."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cker.window import Window
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, UINT8
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.epilogue import Epilogue, EpilogueWriter
from interp.codegen.kernels.layers.finish import SAMPLE_WORDS, SAMPLE_ZERO
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.staging import Pixels, Stager
from interp.codegen.kernels.layers.tile import (
    CACHE_LINE,
    Depth,
    Halving,
    Lookahead,
    Surplus,
    Tile,
    unfolded_runs,
)
from interp.codegen.kernels.layers.wide_tiles import tile_kind

# A staged run is read in whole vectors of words, which may reach this far past the last row.
_STAGING_SLACK = 64


class Band(NamedTuple):
    """Consecutive strips of one image. A last strip steps back to end with the image."""

    image: Value
    first_row: Value
    end_row: Value


class BandContext(NamedTuple):
    writer: EpilogueWriter
    output_offset: Value
    """Of the band's image."""
    blocks: tuple[Value, Value]
    work: Pointer | None
    corrections: Pointer | None
    surpluses: Pointer | None


@contextlib.contextmanager
def bands(tasks: tuple[Value, Value], rows: Value, strip_rows: int, most: Index) -> Iterator[Band]:
    """Visit the tasks, which are strips of `strip_rows` rows, at `most` so many at a time."""
    first, last = tasks
    function = first.function
    strips = pieces_in(rows, strip_rows)
    with function.repeat([first], enters=first < last) as turn:
        [task] = turn.carried
        strip = task.remainder(strips)
        count = xp.minimum(xp.minimum(last - task, strips - strip), most)
        yield Band(
            task.quotient(strips),
            xp.minimum(strip * strip_rows, rows - strip_rows),
            xp.minimum((strip + count) * strip_rows, rows),
        )
        turn.carried, turn.again = [task + count], task + count < last


def pieces_in(length: Value, size: Index) -> Value:
    """How many it takes to cover `length`."""
    return (length + (size - 1)).quotient(size)


def depth_of(window: Window, pixels: Pixels) -> Depth:
    """A row of the window is one run where its pixels lie side by side."""
    (height, width), (row_gap, column_gap) = window.size, window.dilation
    rows = (height, row_gap * pixels.row_stride)
    if width == 1 or column_gap * pixels.pixel_stride == pixels.channels:
        return Depth(width * pixels.channels, (rows,))
    return Depth(pixels.channels, (rows, (width, column_gap * pixels.pixel_stride)))


@dataclass(frozen=True)
class Contraction(Kernel):
    """A task is a strip of the tile's rows in one image. A block is a panel of output channels.

    Arguments: the source with its rows and image stride; the value that pads it; the panels, and
    if their weights are capped, the surpluses; the output's rows and image stride; any corrections;
    those of the epilogue.
    """

    product: Product
    source: Pixels
    stager: Stager | None
    window: Window
    output: Pixels
    tile: Tile
    lanes: int
    band_strips: int
    epilogue: Epilogue
    sample_rows: bool = False
    """Whether a hybrid's samples are rows, and not images."""
    is_corrected: bool = False
    """Whether each pixel has an int32 to add to all its sums."""
    is_wide: bool = False
    """Whether the tile is one of `wide_tiles`."""
    prefetches: bool = False
    """Whether the tiles of each panel fetch the next, which would else come late from memory."""
    halving: Halving | None = None

    @property
    def operands(self) -> Pixels:
        """The layout that the tiles read."""
        return self.stager.staged if self.stager else self.source

    @property
    def depth(self) -> Depth:
        return depth_of(self.window, self.operands)

    @property
    def panel_channels(self) -> int:
        return self.tile.vectors * self.lanes // self.tile.fold

    @property
    def step_bytes(self) -> int:
        """Of the weights that a full tile reads in one step."""
        return self.tile.vectors * self.lanes * (2 if self.halving else 4)

    @property
    def panel_words(self) -> int:
        steps = self.depth.steps(self.product, self.tile.fold)
        return self.panel_channels * self.initial_words + steps * self.step_bytes // 4

    @property
    def surplus_words(self) -> int:
        return (1 + self.tile.vectors) * self.lanes

    @property
    def initial_words(self) -> int:
        """How many words of a panel each channel's initial sum takes."""
        return 1 if self.is_wide else self.tile.fold

    @property
    def panels(self) -> int:
        return -(-self.output.channels // self.panel_channels)

    @property
    def strip_rows(self) -> int:
        return self.tile.rows

    @property
    def work_size(self) -> int:
        """The scratch bytes that `emit_band` needs. The staged rows follow them."""
        return 0

    @property
    def scratch_size(self) -> int:
        if not self.stager:
            return self.work_size
        staged = self.source_rows(self.band_strips * self.strip_rows) * self.operands.row_stride
        return self.work_size + staged * self.product.operand.itemsize + _STAGING_SLACK

    @property
    def tiles_per_panel(self) -> int:
        """How many tiles in a row read the same weights, at most."""
        return self.band_strips * -(-self.output.columns // self.tile.columns)

    def lookahead(self, following: Pointer, number: Value, tiles: Value) -> Lookahead | None:
        """For one of so many tiles, which between them fetch the panel at `following`."""
        if not self.prefetches:
            return None
        stride = pieces_in(tiles.constant(self.step_bytes), tiles)
        share = stride * self.depth.steps(self.product, self.tile.fold)
        lines = -(-self.step_bytes // (self.tiles_per_panel * CACHE_LINE))
        return Lookahead(following.view(UINT8) + number * share, stride, lines)

    def source_rows[Rows: (int, Value)](self, output_rows: Rows) -> Rows:
        return (output_rows - 1) * self.window.stride[0] + self.window.extent[0]

    def emit(self, function: Function, arguments: Arguments) -> None:
        scratch = arguments.pointer(UINT8) if self.scratch_size else None
        source = arguments.pointer(self.stager.dtype if self.stager else self.product.operand)
        source_rows, source_stride, zero = arguments.size(), arguments.size(), arguments.size()
        panels = arguments.pointer(self.product.word)
        surpluses = arguments.pointer(INT32) if self.product is Product.CAPPED_QUADS else None
        rows, output_stride = arguments.size(), arguments.size()
        corrections = arguments.pointer(INT32) if self.is_corrected else None
        writer = EpilogueWriter(self.epilogue, arguments)

        with (
            self.epilogue.finish.float_mode(function),
            bands(arguments.tasks, rows, self.strip_rows, self.band_strips) as band,
        ):
            image = source + band.image * source_stride
            top = band.first_row * self.window.stride[0] - self.window.padding[0]
            if self.stager and scratch:
                if writer.samples and self.stager.is_padded:
                    sample = writer.samples + band.image * SAMPLE_WORDS
                    zero = (sample + SAMPLE_ZERO).view(INT32).load()
                x = (scratch + self.work_size).view(self.product.operand)
                count = self.source_rows(band.end_row - band.first_row)
                self.stager.emit(image, source_rows, top, count, zero.astype(x.dtype), x)
            else:
                x = image + top * self.source.row_stride
            own = corrections and corrections + band.image * rows * self.output.columns
            context = BandContext(
                writer, band.image * output_stride, arguments.blocks, scratch, own, surpluses
            )
            self.emit_band(band, x, panels, context)

    def emit_band(self, band: Band, x: Pointer, panels: Pointer, context: BandContext) -> None:
        """Each panel meets the whole band, which starts at `x`, while it is in the cache."""
        function, tile, output = x.function, self.tile, self.output
        row_step = self.window.stride[0] * self.operands.row_stride
        column_step = self.window.stride[1] * self.operands.pixel_stride
        cells = list(itertools.product(range(tile.rows), range(tile.columns)))
        pixels = [row * row_step + column * column_step for row, column in cells]
        offsets = [row * output.row_stride + column * output.pixel_stride for row, column in cells]

        kind, surpluses = tile_kind(self.product, tile.fold, function.target), context.surpluses
        across = -(-output.columns // tile.columns)
        tiles = pieces_in(band.end_row - band.first_row, tile.rows) * across

        def panel(number: Index, channels: int) -> None:
            weights, channel = panels + number * self.panel_words, number * self.panel_channels
            following = (
                panels + function.index(number + 1).remainder(self.panels) * self.panel_words
            )
            vectors = -(-channels * tile.fold // self.lanes)
            surplus = Surplus(surpluses, number, self.surplus_words) if surpluses else None
            may_join = channels == output.channels and not self.sample_rows
            with (
                function.covering(band.end_row - band.first_row, tile.rows) as band_row,
                function.covering(output.columns, tile.columns) as column,
            ):
                row = band.first_row + band_row
                corner = x + (band_row * row_step + column * column_step)
                done = pieces_in(band_row, tile.rows) * across
                done += pieces_in(function.index(column), tile.columns)
                ahead = self.lookahead(following, done, tiles)
                product = kind(
                    self.product, self.depth, vectors, tile.fold, ahead, surplus, self.halving
                )
                totals = product.emit(corner, pixels, weights)
                if context.corrections:
                    first = context.corrections + (row * output.columns + column)
                    terms = ((first + r * output.columns + c).load() for r, c in cells)
                    totals = [[total + term for total in own] for own, term in zip(totals, terms)]
                pieces = list(unfolded_runs(totals, offsets, channels, tile.fold, may_join))
                if self.sample_rows:
                    pieces = [p._replace(sample=p.offset // output.row_stride) for p in pieces]
                offset = row * output.row_stride + column * output.pixel_stride + channel
                sample = row if self.sample_rows else band.image
                context.writer.write(pieces, context.output_offset + offset, channel, sample)

        each_panel(output.channels, self.panel_channels, context.blocks, panel)


def each_panel(
    channels: int, width: int, blocks: tuple[Value, Value], visit: Callable[[Index, int], None]
) -> None:
    """Call `visit(number, its channels)` for the panels in range. The last may be narrower."""
    (first, last), function = blocks, blocks[0].function
    full, rest = divmod(channels, width)
    if channels <= width:
        visit(0, channels)
        return
    with function.loop(first, xp.minimum(last, full)) as loop:
        visit(loop.index, width)
    if rest:
        with function.when(last > full):
            visit(full, rest)
