"""Depthwise convolution, with channels in the lanes.

A *line* is a row of words. With one operand to a word, it is a row of the source. Otherwise it
interleaves two or four rows, so that one instruction takes that many taps, and several output rows
share it.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cker.window import Window
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import interleave
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.contraction import bands
from interp.codegen.kernels.layers.epilogue import Epilogue, EpilogueWriter, Piece
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.staging import fill, in_vectors
from interp.codegen.kernels.layers.tile import Tile
from interp.codegen.target import Target
from interp.ir import DType

type Weights = Callable[[int, int], Value]
"""Gives a vector of the weights, by its row in their table and its place in the block."""
type Taps = tuple[int | None, ...]
"""For each row of a line, the window's row that lies on it."""


@dataclass(frozen=True)
class Lines:
    """How the source rows under a strip of `rows` output rows are grouped into lines."""

    window: Window
    rows: int
    group: int

    @functools.cached_property
    def source_rows(self) -> list[list[int]]:
        """Each line's rows, counted from the top of the strip's first window."""
        stride, gap, height = self.window.stride[0], self.window.dilation[0], self.window.size[0]
        read = sorted(
            {row * stride + tap * gap for row in range(self.rows) for tap in range(height)}
        )
        return [read[start : start + self.group] for start in range(0, len(read), self.group)]

    @functools.cached_property
    def uses(self) -> list[dict[int, Taps]]:
        """For each line, the taps of each output row that reads it."""
        stride, gap, height = self.window.stride[0], self.window.dilation[0], self.window.size[0]
        uses: list[dict[int, Taps]] = [{} for _ in self.source_rows]
        for row in range(self.rows):
            tap_on = {row * stride + tap * gap: tap for tap in range(height)}
            for line, sources in zip(uses, self.source_rows):
                if not tap_on.keys().isdisjoint(sources):
                    line[row] = (*map(tap_on.get, sources), *[None] * (self.group - len(sources)))
        return uses

    @functools.cached_property
    def patterns(self) -> list[Taps]:
        """The distinct taps. The weights hold a row of words for each, at each window column."""
        return list(dict.fromkeys(taps for line in self.uses for taps in line.values()))


@dataclass(frozen=True)
class Depthwise(Kernel):
    """A task is a strip of the tile's rows in one image. The tile's columns count cells.

    Arguments: the source and its rows; a row of padding; the initial sums and then the weights;
    the output's rows; those of the epilogue.
    """

    product: Product
    dtype: DType
    columns: int
    channels: int
    window: Window
    output_columns: int
    tile: Tile
    cell_pixels: int
    """Where channels are few and the stride is 1, so many pixels count as one, to fill vectors."""
    is_staged: bool
    epilogue: Epilogue

    @functools.cached_property
    def lines(self) -> Lines:
        return Lines(self.window, self.tile.rows, self.product.group)

    @property
    def cell_channels(self) -> int:
        return self.cell_pixels * self.channels

    @property
    def weight_stride(self) -> int:
        return self.epilogue.table_length

    @property
    def weight_rows(self) -> int:
        return 1 + len(self.lines.patterns) * self.window.size[1]

    def holds_weights(self, target: Target) -> bool:
        """Whether a block's weights fit in registers beside its tile."""
        return (self.weight_rows + self.tile.pixels) * self.tile.vectors + 3 <= target.registers

    @property
    def staged_columns(self) -> int:
        reach = (self.output_columns - 1) * self.window.stride[1] + self.window.extent[1]
        return max(reach, self.window.padding[1] + self.columns)

    @property
    def line_stride(self) -> int:
        """In words. There is room for a last vector that is only partly used."""
        return -(-self.staged_columns * self.channels // 16) * 16 + 16

    @property
    def scratch_size(self) -> int:
        return 4 * self.line_stride * len(self.lines.source_rows) if self.is_staged else 0

    def emit(self, function: Function, arguments: Arguments) -> None:
        buffer = arguments.pointer(self.product.word) if self.is_staged else None
        source, source_rows = arguments.pointer(self.dtype), arguments.size()
        padding = arguments.pointer(self.dtype)
        weights, rows = arguments.pointer(self.product.word), arguments.size()
        writer = EpilogueWriter(self.epilogue, arguments)
        if buffer:
            self._pad_lines(buffer, padding)

        with (
            self.epilogue.finish.float_mode(function),
            bands(arguments.tasks, rows, self.tile.rows, most=1) as strip,
        ):
            top = strip.first_row * self.window.stride[0] - self.window.padding[0]

            def source_row(row: int) -> Pointer:
                start = (strip.image * source_rows + top + row) * (self.columns * self.channels)
                return (source + start).otherwise(
                    (top >= -row) & (top + row < source_rows), padding
                )

            groups = [list(map(source_row, group)) for group in self.lines.source_rows]
            lines = self._stage(groups, buffer) if buffer else [group[0] for group in groups]
            offset = (strip.image * rows + strip.first_row) * (self.output_columns * self.channels)
            _StripWork(self, writer, lines, padding, offset, strip.image).emit(weights)

    def _pad_lines(self, buffer: Pointer, padding: Pointer) -> None:
        operand = self.product.to_operand(padding.load())
        zero = interleave([operand] * self.product.group).view(buffer.dtype)
        left = self.window.padding[1] * self.channels
        right = left + self.columns * self.channels
        for number in range(len(self.lines.source_rows)):
            line = buffer + number * self.line_stride
            fill(line, left, zero)
            fill(line + right, self.staged_columns * self.channels - right, zero)

    def _stage(self, groups: Sequence[Sequence[Pointer]], buffer: Pointer) -> list[Pointer]:
        """Interleave each group of rows. Returns where each line's first real pixel is."""
        function, product = buffer.function, self.product
        left = self.window.padding[1] * self.channels
        lines = [buffer + number * self.line_stride + left for number in range(len(groups))]

        def stage(start: Index, count: int) -> None:
            for line, group in zip(lines, groups):
                rows = [product.to_operand((row + start).load(count)) for row in group]
                rows += rows[-1:] * (product.group - len(rows))
                (line + start).store(interleave(rows).view(product.word))

        lanes = function.target.vector_bytes // product.operand.itemsize
        in_vectors(function, self.columns * self.channels, lanes, stage, unrolled=1)
        return lines


@dataclass
class _StripWork:
    kernel: Depthwise
    writer: EpilogueWriter
    lines: Sequence[Pointer]
    padding: Pointer
    output_offset: Value
    image: Value

    def emit(self, weights: Pointer) -> None:
        """One block of channels at a time, so that its weights can stay in registers."""
        kernel, function = self.kernel, weights.function
        lanes, tile = function.target.lanes, kernel.tile
        width = min(tile.vectors * lanes, kernel.cell_channels)
        with function.covering(kernel.cell_channels, width) as channel:
            taps = (weights + kernel.weight_stride).view(kernel.product.weight_word) + channel

            @functools.cache
            def held(row: int, vector: int) -> Value:
                start: Pointer = (
                    taps + (row - 1) * kernel.weight_stride if row else weights + channel
                )
                return (start + vector * lanes).load(lanes)

            if kernel.holds_weights(function.target):
                for row in range(kernel.weight_rows):
                    for vector in range(tile.vectors):
                        held(row, vector)
                self._columns(channel, width, lambda: held)
            else:
                self._columns(channel, width, lambda: functools.cache(held.__wrapped__))

    def _columns(self, channel: Index, width: int, weights: Callable[[], Weights]) -> None:
        """Tiles that reach past a border, and a last one that steps back, are emitted singly."""
        kernel, function = self.kernel, self.image.function
        step = kernel.tile.columns * kernel.cell_pixels
        if kernel.is_staged:
            with function.covering(kernel.output_columns, step) as column:
                self._tile(column, channel, width, weights())
            return
        inner, edges = split_tiles(kernel.window, kernel.columns, kernel.output_columns, step)
        for column in edges:
            self._tile(column, channel, width, weights())
        if inner:
            with function.loop(inner.start, inner.stop, step) as loop:
                self._tile(loop.index, channel, width, weights())

    def _tile(self, column: Index, channel: Index, width: int, weights: Weights) -> None:
        kernel, lanes = self.kernel, self.image.function.target.lanes
        tile, channels = kernel.tile, kernel.channels
        counts = [min(lanes, width - start) for start in range(0, width, lanes)]
        totals = {
            (row, cell, vector): weights(0, vector)
            for row in range(tile.rows)
            for cell in range(tile.columns)
            for vector in range(len(counts))
        }
        start = column * kernel.window.stride[1] * channels + channel
        readers = self._readers(column)
        for line, uses in zip(self.lines, kernel.lines.uses):
            origin = line + start
            for pixel, taps in readers.items():
                for vector, count in enumerate(counts):
                    source = origin + pixel * channels + vector * lanes
                    source = self.padding if self._is_outside(column, pixel) else source
                    x = source.load(lanes if kernel.is_staged else count, lanes)
                    for row, pattern in uses.items():
                        first = 1 + kernel.lines.patterns.index(pattern) * kernel.window.size[1]
                        for cell, tap in taps:
                            total, w = totals[row, cell, vector], weights(first + tap, vector)
                            totals[row, cell, vector] = kernel.product.accumulate(total, x, w)
        row_stride = kernel.output_columns * channels
        pieces = [
            Piece(
                sums,
                counts[vector],
                row * row_stride + cell * kernel.cell_channels + vector * lanes,
                vector * lanes,
            )
            for (row, cell, vector), sums in totals.items()
        ]
        offset = self.output_offset + column * channels + channel
        self.writer.write(pieces, offset, channel, self.image)

    def _readers(self, column: Index) -> dict[int, list[tuple[int, int]]]:
        """For each pixel under the tile, the cells that read it and their window column."""
        kernel, window = self.kernel, self.kernel.window
        readers: dict[int, list[tuple[int, int]]] = {}
        for cell in range(kernel.tile.columns):
            for tap in range(window.size[1]):
                pixel = cell * kernel.cell_pixels * window.stride[1]
                pixel += tap * window.dilation[1] - window.padding[1]
                # Floats are padded with zeros, which add nothing.
                if kernel.product is not Product.FLOATS or not self._is_outside(column, pixel):
                    readers.setdefault(pixel, []).append((cell, tap))
        return dict(sorted(readers.items()))

    def _is_outside(self, column: Index, pixel: int) -> bool:
        kernel = self.kernel
        if kernel.is_staged or not isinstance(column, int):
            return False
        return not 0 <= column * kernel.window.stride[1] + pixel < kernel.columns


def split_tiles(window: Window, columns: int, outputs: int, step: int) -> tuple[range, list[int]]:
    """The first columns of the tiles that lie wholly within the source, and those of the others."""
    stride, extent, padding = window.stride[1], window.extent[1], window.padding[1]
    first = -(-padding // (stride * step)) * step
    last = min(outputs, (columns + padding - extent) // stride + 1) - step
    inner = range(first, last + 1, step)
    starts = (start for start in range(0, outputs, step) if start not in inner)
    return inner, [min(start, outputs - step) for start in starts]
