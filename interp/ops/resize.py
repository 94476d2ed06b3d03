"""Resizes of NHWC images. Quantised values are resized as they are stored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cker import resize
from cker.resize import Neighbours, Sampling
from cker.types import Operand
from interp.ir import Array, TensorType
from interp.ops.elementwise import FLOATS, INTEGERS, QUANTIZED
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan
from interp.ops.registry import operator
from interp.ops.windows import expect_positive

_OPERANDS = ("input", "size")
_OPTIONS = {"align_corners": False, "half_pixel_centers": False}
# A table has an entry for each row or column, and float32 counts no further than this.
_LONGEST_SIDE = 1 << 24


@dataclass(frozen=True, eq=False)
class ResizeNearest(Plan):
    """The tables name the input row of each output row, and likewise the column."""

    rows: Array
    columns: Array

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = inputs[0].take(self.columns, axis=2).take(self.rows, axis=1)


@dataclass(frozen=True, eq=False)
class ResizeBilinear(Plan):
    rows: Neighbours
    columns: Neighbours
    blend: Callable[..., Operand]

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = resize.bilinear(inputs[0], self.rows, self.columns, self.blend)


@operator(
    "RESIZE_NEAREST_NEIGHBOR",
    inputs=_OPERANDS,
    options=_OPTIONS,
    types=(*FLOATS, *INTEGERS, np.bool_),
)
def resize_nearest(node: Node) -> ResizeNearest:
    output, samplings = _read_sizes(node)
    rows, columns = map(resize.nearest_indices, samplings)
    return ResizeNearest((output,), rows, columns)


@operator("RESIZE_BILINEAR", inputs=_OPERANDS, options=_OPTIONS, types=(np.float32, *QUANTIZED))
def resize_bilinear(node: Node) -> ResizeBilinear:
    if node.options["align_corners"] and node.options["half_pixel_centers"]:
        raise node.error("align_corners and half_pixel_centers exclude each other")
    output, samplings = _read_sizes(node)
    neighbours, blend = {
        "f": (resize.float_neighbours, resize.blend_floats),
        "u": (resize.float_neighbours, resize.blend_unsigned),
        "i": (resize.fixed_neighbours, resize.blend_signed),
    }[output.dtype.kind]
    rows, columns = map(neighbours, samplings)
    return ResizeBilinear((output,), rows, columns, blend)


def _read_sizes(node: Node) -> tuple[TensorType, list[Sampling]]:
    x, given = node.input("input"), node.input("size")
    batch, *cells, channels = node.expect_rank(x, 4)
    node.expect_shape(given, (2,))
    size = node.integers(given)
    expect_positive(node, size=size, image=cells)
    if max(size) > _LONGEST_SIDE:
        raise node.mismatch(given, f"sides of at most {_LONGEST_SIDE}", size)
    node.expect_room_for_tables(sum(size))
    modes = bool(node.options["align_corners"]), bool(node.options["half_pixel_centers"])
    samplings = [Sampling(inputs, outputs, *modes) for inputs, outputs in zip(cells, size)]
    return TensorType((batch, *size, channels), x.dtype), samplings
