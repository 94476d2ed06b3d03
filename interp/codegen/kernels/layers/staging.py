"""Staging: copy the rows that a kernel is about to read into a padded buffer of its operand type.

Tensors stay dense and in their own dtype, which makes reshapes free and lets `cker` read any of
them. The copy stays in the first cache, and leaves the inner loops without a test for borders.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.value import Index, Value, where
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.rows import row_lanes
from interp.ir import DType


class Pixels(NamedTuple):
    """The layout of a channels-last image, in elements. The number of rows is an argument."""

    columns: int
    channels: int
    pixel_stride: int
    row_stride: int

    @classmethod
    def dense(cls, columns: int, channels: int) -> Pixels:
        return cls(columns, channels, channels, columns * channels)

    @property
    def has_dense_rows(self) -> bool:
        return self.pixel_stride == self.channels or self.columns == 1

    @property
    def is_dense(self) -> bool:
        return self.has_dense_rows and self.row_stride == self.columns * self.channels


def in_vectors(
    function: Function,
    length: int,
    lanes: int,
    visit: Callable[[Index, int], None],
    unrolled: int = 4,
) -> None:
    """Call `visit(start, count)` for pieces of at most `lanes` that cover `length`."""
    if length:
        count = row_lanes(length, lanes)
        if length <= unrolled * count:
            for start in range(0, length, count):
                visit(min(start, length - count), count)
        else:
            with function.covering(length, count) as index:
                visit(index, count)


def fill(destination: Pointer, length: int, value: Value) -> None:
    function = destination.function
    lanes = function.target.vector_bytes // destination.dtype.itemsize
    in_vectors(function, length, lanes, lambda at, n: (destination + at).store(value.splat(n)))


@dataclass(frozen=True)
class Stager:
    product: Product
    dtype: DType
    source: Pixels
    left: int
    right: int
    """The columns of padding."""
    has_row_padding: bool
    mirror: int | None = None
    """Padding repeats the image: 0 if the edge is repeated too, 1 if it is not."""

    @property
    def is_padded(self) -> bool:
        return bool(self.left or self.right or self.has_row_padding)

    @property
    def staged(self) -> Pixels:
        return Pixels.dense(self.left + self.source.columns + self.right, self.source.channels)

    def emit(
        self, image: Pointer, rows: Value, first: Value, count: Value, zero: Value, buffer: Pointer
    ) -> None:
        """Stage `count` rows of an image of `rows`, from row `first`, which may be negative."""
        function, source = image.function, self.source
        if source.is_dense and not self.is_padded:
            self._copy_flat(image + first * source.row_stride, count, buffer)
            return
        with function.loop(0, count) as loop:
            row, destination = first + loop.index, buffer + loop.index * self.staged.row_stride
            if self.mirror is not None:
                row = where(row < 0, self.mirror - 1 - row, row)
                row = where(row < rows, row, 2 * rows - 1 - self.mirror - row)
                # Rows that only an overhanging tile reads may lie beyond the reflection.
                row = where(row < 0, 0, row)
            if self.mirror is not None or not self.has_row_padding:
                self._copy_row(image + row * source.row_stride, destination, zero)
            else:
                with function.either((row >= 0) & (row < rows)) as (inside, outside):
                    with inside:
                        self._copy_row(image + row * source.row_stride, destination, zero)
                    with outside:
                        fill(destination, self.staged.row_stride, zero)

    def _copy_flat(self, source: Pointer, rows: Value, destination: Pointer) -> None:
        function, length = source.function, rows * self.source.row_stride
        lanes = self._lanes(function)
        with function.either(length < lanes) as (short, long):
            with short, function.loop(0, length) as loop:
                self._convert(source + loop.index, destination + loop.index, 1)
            with long, function.covering(length, lanes) as start:
                self._convert(source + start, destination + start, lanes)

    def _copy_row(self, source: Pointer, destination: Pointer, zero: Value) -> None:
        columns, channels, pixel_stride, _ = self.source
        inside = destination + self.left * channels
        if self.source.has_dense_rows:
            self._copy(source, inside, columns * channels)
        else:
            with source.function.loop(0, columns) as loop:
                self._copy(
                    source + loop.index * pixel_stride, inside + loop.index * channels, channels
                )
        if self.mirror is None:
            fill(destination, self.left * channels, zero)
            fill(inside + columns * channels, self.right * channels, zero)
            return
        for column in (*range(-self.left, 0), *range(columns, columns + self.right)):
            mirrored = (
                self.mirror - 1 - column if column < 0 else 2 * columns - 1 - self.mirror - column
            )
            self._copy(
                source + max(mirrored, 0) * pixel_stride, inside + column * channels, channels
            )

    def _copy(self, source: Pointer, destination: Pointer, length: int) -> None:
        function = source.function
        in_vectors(
            function,
            length,
            self._lanes(function),
            lambda start, count: self._convert(source + start, destination + start, count),
        )

    def _convert(self, source: Pointer, destination: Pointer, count: int) -> None:
        destination.store(self.product.to_operand(source.load(count)))

    def _lanes(self, function: Function) -> int:
        return function.target.vector_bytes // self.product.operand.itemsize
