"""Convolution with fewer multiplications: transform patches, multiply matrices, transform back."""

from collections.abc import Iterable
from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.layers.contraction import (
    Band,
    BandContext,
    Contraction,
    each_panel,
    pieces_in,
)
from interp.codegen.kernels.layers.epilogue import Piece
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.tile import Depth, TileProduct, unfolded_runs
from interp.codegen.kernels.layers.winograd_transforms import Scheme, on_both_axes
from interp.codegen.kernels.rows import row_lanes

# Keeps the planes from being a power of two apart, which would put them all in one cache set.
_PLANE_GAP = 64


@dataclass(frozen=True, kw_only=True)
class Winograd(Contraction):
    """A *patch* makes a square of outputs, and a strip is a row of patches.

    Patches are taken `chunk` at a time. Each cell of a transformed patch goes to its own *plane*,
    a matrix of patches by channels, and the tile's rows count patches. A panel holds one plain
    panel for each plane, and then a row of initial sums.
    """

    scheme: Scheme
    chunk: int

    @property
    def planes(self) -> int:
        return self.scheme.inputs**2

    @property
    def strip_rows(self) -> int:
        return self.scheme.outputs

    @property
    def depth(self) -> Depth:
        return Depth(self.source.channels)

    @property
    def tiles_per_panel(self) -> int:
        return -(-self.chunk // self.tile.rows)

    @property
    def plane_words(self) -> int:
        return super().panel_words

    @property
    def panel_words(self) -> int:
        return self.planes * self.plane_words + self.tile.vectors * self.lanes

    @property
    def input_plane_bytes(self) -> int:
        return _plane_bytes(self.chunk * self.source.channels * self.product.operand.itemsize)

    @property
    def product_plane_bytes(self) -> int:
        return _plane_bytes(self.chunk * self.panel_channels * 4)

    @property
    def work_size(self) -> int:
        return self.planes * (self.input_plane_bytes + self.product_plane_bytes)

    def emit_band(self, band: Band, x: Pointer, panels: Pointer, context: BandContext) -> None:
        work = _BandWork(self, band, context)
        function = x.function
        patches = work.patches_across * pieces_in(band.end_row - band.first_row, self.strip_rows)
        with function.loop(0, patches, self.chunk) as loop:
            first, count = loop.index, xp.minimum(patches - loop.index, self.chunk)
            work.transform_inputs(x, first, count)

            def panel(number: Index, channels: int) -> None:
                weights = panels + number * self.panel_words
                work.multiply(weights, count, channels)
                work.transform_products(
                    weights, first, count, number * self.panel_channels, channels
                )

            each_panel(self.output.channels, self.panel_channels, context.blocks, panel)


class _BandWork:
    def __init__(self, kernel: Winograd, band: Band, context: BandContext) -> None:
        self._kernel = kernel
        self._band = band
        self._context = context
        self._function: Function = band.image.function
        assert context.work
        self._inputs = context.work
        self._products = context.work + kernel.planes * kernel.input_plane_bytes
        self.patches_across = -(-kernel.output.columns // kernel.scheme.outputs)

    def transform_inputs(self, x: Pointer, first: Value, count: Value) -> None:
        kernel, function, operands = self._kernel, self._function, self._kernel.operands
        size, channels = kernel.scheme.inputs, operands.channels
        lanes = row_lanes(channels, function.target.vector_bytes // x.dtype.itemsize)
        with function.loop(0, count) as patch, function.covering(channels, lanes) as channel:
            row, column = self._position(first + patch.index)
            corner = x + (row * operands.row_stride + column * operands.pixel_stride + channel)
            rows = (
                [
                    (corner + r * operands.row_stride + c * operands.pixel_stride).load(lanes)
                    for c in range(size)
                ]
                for r in range(size)
            )
            cell = self._inputs.view(x.dtype) + (patch.index * channels + channel)
            stride = kernel.input_plane_bytes // x.dtype.itemsize
            for c, values in enumerate(on_both_axes(kernel.scheme.transform_inputs, rows)):
                for r, value in enumerate(values):
                    (cell + (r * size + c) * stride).store(value)

    def multiply(self, panel: Pointer, count: Value, channels: int) -> None:
        kernel, function, tile = self._kernel, self._function, self._kernel.tile
        depth, vectors = kernel.source.channels, -(-channels * tile.fold // kernel.lanes)
        tiles = pieces_in(count, tile.rows)
        with function.loop(0, kernel.planes) as plane, function.loop(0, count, tile.rows) as loop:
            # With fewer patches than a tile holds, the rest of it works on whatever is there.
            patch = xp.maximum(xp.minimum(loop.index, count - tile.rows), 0)
            x = (self._inputs + plane.index * kernel.input_plane_bytes).view(kernel.product.operand)
            weights = panel + plane.index * (kernel.plane_words // tile.vectors * vectors)
            done = loop.index.quotient(tile.rows)
            ahead = kernel.lookahead(weights + kernel.plane_words, done, tiles)
            product = TileProduct(kernel.product, kernel.depth, vectors, tile.fold, ahead)
            totals = product.emit(x + patch * depth, range(0, tile.rows * depth, depth), weights)
            results = (self._products + plane.index * kernel.product_plane_bytes).view(panel.dtype)
            results += patch * channels
            offsets = range(0, tile.rows * channels, channels)
            for piece in unfolded_runs(totals, offsets, channels, tile.fold, may_join=True):
                (results + piece.offset).store(piece.sums, piece.used)

    def transform_products(
        self, panel: Pointer, first: Value, count: Value, first_channel: Index, channels: int
    ) -> None:
        kernel, function = self._kernel, self._function
        size, lanes, width = kernel.scheme.inputs, kernel.lanes, min(kernel.lanes, channels)
        vectors = -(-channels * kernel.tile.fold // lanes)
        initial_sums = panel + kernel.planes * (kernel.plane_words // kernel.tile.vectors * vectors)
        with function.loop(0, count) as patch, function.covering(channels, width) as channel:
            cell = self._products.view(panel.dtype) + (patch.index * channels + channel)
            stride = kernel.product_plane_bytes // 4
            columns = (
                [(cell + (r * size + c) * stride).load(lanes) for r in range(size)]
                for c in range(size)
            )
            initial = (initial_sums + channel).load(width, lanes)
            rows = on_both_axes(kernel.scheme.transform_products, columns)
            self._write(rows, initial, first + patch.index, channel + first_channel, width)

    def _write(
        self, rows: Iterable[list[Value]], initial: Value, patch: Value, channel: Index, width: int
    ) -> None:
        kernel, output, image = self._kernel, self._kernel.output, self._band.image
        row, column = self._position(patch)
        row += self._band.first_row
        offset = row * output.row_stride + column * output.pixel_stride + channel
        offset += self._context.output_offset
        # A float rounds differently at each place in a patch. So a strip that steps back leaves
        # alone the rows of the one before, which another thread or band may run.
        repeated = -row & (kernel.strip_rows - 1)
        for r, sums in enumerate(rows):
            # Integer weights were multiplied by 4, which makes their transforms whole.
            totals = (total if kernel.product is Product.FLOATS else total >> 2 for total in sums)
            pieces = [
                Piece(total + initial, width, r * output.row_stride + c * output.pixel_stride, 0)
                for c, total in enumerate(totals)
            ]
            with self._function.when(repeated <= r):
                self._context.writer.write(pieces, offset, channel, image)

    def _position(self, patch: Value) -> tuple[Value, Value]:
        """Its first output, counted from the band's. The last patches step back from the edges."""
        size, band = self._kernel.scheme.outputs, self._band
        row, column = patch.quotient(self.patches_across), patch.remainder(self.patches_across)
        return (
            xp.minimum(row * size, band.end_row - band.first_row - size),
            xp.minimum(column * size, self._kernel.output.columns - size),
        )


def _plane_bytes(used: int) -> int:
    return (-(-used // _PLANE_GAP) + 1 | 1) * _PLANE_GAP
