"""The contraction: convolutions and, as images one pixel wide, matrix products."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from cker.window import Window
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.epilogue import Epilogue, EpilogueWriter, Piece
from interp.codegen.kernels.finish import SAMPLE_WORDS, SAMPLE_ZERO
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.products import Product
from interp.codegen.kernels.staging import Pixels, Stager
from interp.codegen.kernels.tile import Depth, Tile, TileProduct, unfold

# A staged run is read in whole vectors of words, which may reach this far past the last row.
_STAGING_SLACK = 64

Rows = TypeVar("Rows", int, Value)


class Band(NamedTuple):
    """Consecutive strips of one image. A last strip steps back to end with the image."""

    image: Value
    first_row: Value
    end_row: Value


@contextlib.contextmanager
def bands(tasks: tuple[Value, Value], rows: Value, strip_rows: int, most: Index) -> Iterator[Band]:
    """Visit the tasks, which are strips of `strip_rows` rows, at `most` so many at a time."""
    first, last = tasks
    function = first.function
    strips = (rows + (strip_rows - 1)).quotient(strip_rows)
    with function.repeat([first], enters=first < last) as turn:
        [task] = turn.carried
        strip = task.remainder(strips)
        count = (last - task).intrinsic("smin", strips - strip).intrinsic("smin", function.index(most))
        yield Band(
            task.quotient(strips),
            (strip * strip_rows).intrinsic("smin", rows - strip_rows),
            ((strip + count) * strip_rows).intrinsic("smin", rows),
        )
        turn.carried, turn.again = [task + count], task + count < last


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

    Arguments: the source with its rows and image stride; the value that pads it; the panels and
    their image stride; the output's rows and image stride; those of the epilogue.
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
    def panel_words(self) -> int:
        return (1 + self.depth.steps(self.product, self.tile.fold)) * self.tile.vectors * self.lanes

    @property
    def scratch_size(self) -> int:
        if not self.stager:
            return 0
        rows = self.source_rows(self.band_strips * self.tile.rows)
        return rows * self.operands.row_stride * self.product.operand.itemsize + _STAGING_SLACK

    def source_rows(self, output_rows: Rows) -> Rows:
        return (output_rows - 1) * self.window.stride[0] + self.window.extent[0]

    def emit(self, function: Function, arguments: Arguments) -> None:
        buffer = arguments.pointer(self.product.operand) if self.stager else None
        source = arguments.pointer(self.stager.dtype if self.stager else self.product.operand)
        source_rows, source_stride, zero = arguments.size(), arguments.size(), arguments.size()
        panels, panels_stride = arguments.pointer(self.product.word), arguments.size()
        rows, output_stride = arguments.size(), arguments.size()
        writer = EpilogueWriter(self.epilogue, arguments)

        with bands(arguments.tasks, rows, self.tile.rows, self.band_strips) as band:
            image = source + band.image * source_stride
            top = band.first_row * self.window.stride[0] - self.window.padding[0]
            if self.stager and buffer:
                if writer.samples and self.stager.is_padded:
                    zero = (writer.samples + band.image * SAMPLE_WORDS + SAMPLE_ZERO).view(INT32).load()
                count = self.source_rows(band.end_row - band.first_row)
                self.stager.emit(image, source_rows, top, count, zero.astype(buffer.dtype), buffer)
            x = buffer or image + top * self.source.row_stride
            work = _BandWork(self, writer, band, x, band.image * output_stride)
            work.emit(panels + band.image * panels_stride, arguments.blocks)


@dataclass
class _BandWork:
    kernel: Contraction
    writer: EpilogueWriter
    band: Band
    x: Pointer
    output_offset: Value

    def emit(self, panels: Pointer, blocks: tuple[Value, Value]) -> None:
        """Each panel meets the whole band while it is in the cache."""
        kernel, function = self.kernel, panels.function
        width, (first, last) = kernel.panel_channels, blocks
        full, rest = divmod(kernel.output.channels, width)
        if full == 1 and not rest:
            return self._panel(panels, 0, width)
        if full:
            with function.loop(first, last.intrinsic("smin", function.index(full))) as loop:
                self._panel(panels + loop.index * kernel.panel_words, loop.index * width, width)
        if rest:
            with function.when(last > full):
                self._panel(panels + full * kernel.panel_words, full * width, rest)

    def _panel(self, panel: Pointer, channel: Index, channels: int) -> None:
        kernel, band, function = self.kernel, self.band, panel.function
        tile, operands, output = kernel.tile, kernel.operands, kernel.output
        row_step = kernel.window.stride[0] * operands.row_stride
        column_step = kernel.window.stride[1] * operands.pixel_stride
        cells = [(row, column) for row in range(tile.rows) for column in range(tile.columns)]
        vectors = -(-channels * tile.fold // kernel.lanes)
        product = TileProduct(kernel.product, kernel.depth, vectors, tile.fold)
        with (
            function.covering(band.end_row - band.first_row, tile.rows) as band_row,
            function.covering(output.columns, tile.columns) as column,
        ):
            x = self.x + (band_row * row_step + column * column_step)
            totals = product.emit(x, [r * row_step + c * column_step for r, c in cells], panel)
            row = band.first_row + band_row
            offset = self.output_offset + row * output.row_stride + column * output.pixel_stride
            pieces = list(self._pieces(cells, totals, channels))
            sample = row if kernel.sample_rows else band.image
            self.writer.write(pieces, offset + channel, channel, sample)

    def _pieces(
        self, cells: list[tuple[int, int]], totals: list[list[Value]], channels: int
    ) -> Iterator[Piece]:
        """Pixels that follow one another in the output are unfolded together, to fill vectors."""
        kernel, output = self.kernel, self.kernel.output
        lanes, fold = kernel.lanes, kernel.tile.fold
        offsets = [row * output.row_stride + column * output.pixel_stride for row, column in cells]
        may_join = channels == output.channels and channels * fold % lanes == 0
        first = 0
        for end in range(1, len(cells) + 1):
            adjoins = end < len(cells) and offsets[end] == offsets[end - 1] + channels
            if adjoins and may_join and not kernel.sample_rows:
                continue
            joined = [total for pixel in totals[first:end] for total in pixel]
            sample = cells[first][0] if kernel.sample_rows else 0
            length = (end - first) * channels
            for start, sums in zip(range(0, length, lanes), unfold(joined, fold)):
                count = min(lanes, length - start)
                yield Piece(sums, count, offsets[first] + start, start % channels, sample)
            first = end
