"""Parts: the pieces of an operation that the contraction kernel computes, one to a launch."""

from dataclasses import dataclass
from typing import NamedTuple

from cker.window import Window
from interp.codegen.kernels.layers.staging import Pixels
from interp.codegen.launch import POINT
from interp.codegen.lowering.site import static_size
from interp.ir import Array, Tensor


class Images(NamedTuple):
    """Where a batch of images lies in a tensor, in elements."""

    batch: int
    rows: int
    pixels: Pixels
    stride: int
    offset: int = 0

    @classmethod
    def dense(cls, count: int, rows: int, columns: int, channels: int) -> Images:
        return cls(count, rows, Pixels.dense(columns, channels), rows * columns * channels)

    def channels(self, channels: range) -> Images:
        pixels = self.pixels._replace(channels=len(channels))
        return self._replace(pixels=pixels, offset=self.offset + channels.start)

    def every(self, strides: tuple[int, ...], first: tuple[int, ...] = (0, 0)) -> Images:
        """The pixels on a grid."""
        columns, channels, pixel_stride, row_stride = self.pixels
        columns = len(range(first[1], columns, strides[1]))
        pixels = Pixels(columns, channels, pixel_stride * strides[1], row_stride * strides[0])
        offset = self.offset + first[0] * row_stride + first[1] * pixel_stride
        return Images(
            self.batch, len(range(first[0], self.rows, strides[0])), pixels, self.stride, offset
        )


@dataclass(frozen=True)
class Part:
    """What one launch computes: all of an operation, or a group or a phase of it."""

    source: Images
    output: Images
    window: Window
    weights: Array
    """(outputs, height, width, inputs)."""
    channels: range
    """Which of the operation's output channels these are."""
    mirror: int | None = None
    least_rows: int | None = None
    """If the number of rows is dynamic, what it is a multiple of."""
    sample_rows: bool = False

    @property
    def is_matrix(self) -> bool:
        """Whether it multiplies all the rows of a dense matrix."""
        matrix = Images.dense(1, self.output.rows, 1, self.weights[0].size)
        return self.window == POINT and self.source == matrix


def least_rows(output: Tensor, channels: int) -> int | None:
    return max(1, static_size(output) // channels) if output.dynamic_axes else None
