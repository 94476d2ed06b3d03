"""Find the input of a sum of products: behind any padding, and quantised if it is a hybrid's."""

from typing import NamedTuple

import numpy as np

from cker.summation import Arithmetic, HybridArithmetic, IntegerArithmetic
from cker.window import Window
from interp.codegen.kernels.layers.dynamic_quantize import PIECE, DynamicQuantize, PieceRanges
from interp.codegen.kernels.layers.finish import SAMPLE_WORDS
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.site import Site, temporary
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.plan import Copy

_MOST_MIRRORED_COLUMNS = 32  # each has code of its own
_LEAST_PIECES = 8  # whose extremes fill the widest vector


class Unpadded(NamedTuple):
    tensor: Tensor
    window: Window
    mirror: int | None = None
    """As in `Stager`."""


class Source(NamedTuple):
    tensor: Tensor
    zero: int
    """The stored value of a real zero."""
    samples: Tensor | None = None
    launches: tuple[Launch, ...] = ()
    """What has to run first."""


def stored_zero(arithmetic: Arithmetic) -> int:
    return arithmetic.input_zero_point if isinstance(arithmetic, IntegerArithmetic) else 0


def behind_padding(site: Site, x: Tensor, window: Window, zero: int, may_mirror: bool) -> Unpadded:
    """If `x` is an image with a border, the image itself and a window that pads it."""
    producer = site.producer(x)
    if producer is None or producer.operation.kind not in ("PAD", "PADV2", "MIRROR_PAD"):
        return Unpadded(x, window)
    (image, widths, *_), plan = producer.operation.operands, producer.plan
    if not isinstance(plan, Copy) or widths.data is None or widths.data[[0, 3]].any():
        return Unpadded(x, window)
    if image.is_variable or not image.size:
        return Unpadded(x, window)
    leading = widths.data[1:3, 0].tolist()
    wider = window._replace(padding=tuple(a + b for a, b in zip(window.padding, leading)))
    if producer.operation.kind != "MIRROR_PAD":
        return Unpadded(image, wider) if plan.fill == zero else Unpadded(x, window)
    reaches = zip(site.output.shape[1:3], window.stride, window.extent, x.shape[1:3])
    adds_zeros = any(window.padding) or any((n - 1) * s + k > size for n, s, k, size in reaches)
    if adds_zeros or not may_mirror or widths.data[2].sum() > _MOST_MIRRORED_COLUMNS:
        return Unpadded(x, window)
    return Unpadded(image, wider, int(producer.operation.options.get("mode") != "SYMMETRIC"))


def source_of(
    site: Site, x: Tensor, arithmetic: Arithmetic, product: Product, length: int
) -> Source:
    """A hybrid quantises each `length` elements on their own."""
    if not isinstance(arithmetic, HybridArithmetic):
        return Source(x, stored_zero(arithmetic))
    in_pieces = length >= _LEAST_PIECES * PIECE and not site.target.is_microcontroller
    lanes = row_lanes(length, 4 * site.target.lanes)
    kernel = DynamicQuantize(product.operand, arithmetic.asymmetric, lanes, in_pieces)
    return site.shared(x, (kernel, length), lambda: _quantized(site.target, x, kernel, length))


def _quantized(target: Target, x: Tensor, kernel: DynamicQuantize, length: int) -> Source:
    count = x.size // length
    steps, samples = temporary(x.shape, kernel.dtype), temporary((count, SAMPLE_WORDS), np.float32)
    arguments: tuple[Argument, ...] = (At(x), length, At(steps), At(samples))
    cycles = 4 * x.size / target.lanes + 50 * count
    if not kernel.in_pieces:
        return Source(steps, 0, samples, (Launch(kernel, arguments, count, cycles),))
    pieces = length // PIECE
    extremes = At(temporary((count, pieces, 2), np.float32))
    ranging = Launch(
        PieceRanges(kernel.lanes), (At(x), length, extremes), count, cycles / 2, pieces
    )
    quantizing = Launch(kernel, (*arguments, extremes), count, cycles, pieces)
    return Source(steps, 0, samples, (ranging, quantizing))
