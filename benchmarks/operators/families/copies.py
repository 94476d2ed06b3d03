"""Operators that only move elements, or read shapes."""

from collections.abc import Iterator

import numpy as np

from benchmarks.operators.case import Case, Fed, Size, single
from interp.ir import Shape


def cases(size: Size) -> Iterator[Case]:
    shape = size((1, 6, 8, 20), (1, 74, 76, 96))
    for dtype in ("float32", "int8"):
        for family in (slices, joins, pads, rearrangements):
            yield from family(Fed(shape, dtype))
        yield from pictures(Fed(size((1, 16, 20, 3), (1, 360, 500, 3)), dtype))
    yield from shapes(shape)
    yield from diagonals(*size((2, 21), (12, 211)))


def slices(x: Fed) -> Iterator[Case]:
    _, height, width, channels = x.shape
    yield single("SLICE", x, [0, 1, 1, 0], [1, height - 2, width - 2, channels])
    yield single("SLICE", x, [0, 0, 0, 4], [1, height, width, channels // 2], form="of channels")
    yield single("STRIDED_SLICE", x, [0] * 4, x.shape, [1, 2, 2, 1])
    yield single("STRIDED_SLICE", x, [0] * 4, x.shape, [1, 1, 1, 2], form="of channels")
    yield single("REVERSE_V2", x, [2])
    yield single("REVERSE_V2", x, [3], form="of channels")
    yield single("TILE", x, [1, 2, 1, 1])
    yield single("TILE", Fed((*x.shape[:3], 1), x.dtype), [1, 1, 1, channels], form="of channels")
    yield single("BROADCAST_TO", Fed(x.shape[-1:], x.dtype), x.shape)


def joins(x: Fed) -> Iterator[Case]:
    channels = x.shape[-1]
    yield single("CONCATENATION", x, x, axis=1)
    yield single("CONCATENATION", x, x, x, axis=3, form="of channels")
    yield single("PACK", x, x, axis=0, values_count=2)
    yield single("PACK", x, x, axis=4, values_count=2, form="interleaving")
    yield single("SPLIT", 3, x, outputs=4, num_splits=4)
    yield single("SPLIT_V", x, [4, channels - 4], 3, outputs=2, num_splits=2)
    yield single("UNPACK", Fed((4, *x.shape[1:]), x.dtype), outputs=4, num=4, axis=0)


def pads(x: Fed) -> Iterator[Case]:
    border, value = [[0, 0], [1, 1], [1, 1], [0, 0]], Fed((), x.dtype)
    yield single("PAD", x, border)
    yield single("PAD", x, [[0, 0]] * 3 + [[0, 8]], form="of channels")
    yield single("PADV2", x, border, value)
    yield single("MIRROR_PAD", x, border)
    yield single("DILATE", x, [1, 2, 2, 1], value)
    edges = dict.fromkeys(
        ("edge_padding_low", "edge_padding_high", "interior_padding"), (0, 1, 1, 0)
    )
    yield single("STABLEHLO_PAD", x, value, **edges)


def rearrangements(x: Fed) -> Iterator[Case]:
    for form, order in {"to NCHW": [0, 3, 1, 2], "of heads": [0, 2, 1, 3]}.items():
        yield single("TRANSPOSE", x, order, form=form)
    for kind in ("SPACE_TO_DEPTH", "DEPTH_TO_SPACE"):
        yield single(kind, x, block_size=2)
    yield single("SPACE_TO_BATCH_ND", x, [2, 2], [[2, 2], [2, 2]])
    batches = Fed((4, *x.shape[1:3], x.shape[3] // 4), x.dtype)
    yield single("BATCH_TO_SPACE_ND", batches, [2, 2], [[0, 1], [0, 1]])


def pictures(x: Fed) -> Iterator[Case]:
    """Three channels make the innermost loop shorter than any vector."""
    _, height, width, _ = x.shape
    form, plane = "of 3 channels", Fed((1, height, width, 1), x.dtype)
    yield single("TRANSPOSE", x, [0, 3, 1, 2], form=form)
    yield single("TRANSPOSE", Fed((1, 3, height, width), x.dtype), [0, 2, 3, 1], form="of 3 planes")
    yield single("REVERSE_V2", x, [3], form=form)
    yield single("SPLIT", 3, x, outputs=3, num_splits=3, form=form)
    yield single("CONCATENATION", plane, plane, plane, axis=3, form=form)
    yield single("PAD", x, [[0, 0]] * 3 + [[0, 1]], form=form)
    yield single("SPACE_TO_DEPTH", x, block_size=2, form=form)


def shapes(shape: Shape) -> Iterator[Case]:
    x = Fed(shape)
    yield single("RESHAPE", x, [-1, shape[-1]])
    yield single("EXPAND_DIMS", x, 0)
    yield single("SQUEEZE", x, squeeze_dims=(0,))
    yield single("BITCAST", x, dtype="int32")
    for kind in ("SHAPE", "RANK", "ZEROS_LIKE"):
        yield single(kind, x)
    yield single("FILL", shape, Fed(()))
    sizes = Fed((4,), "int32", values=lambda _: shape)
    yield single("BROADCAST_ARGS", sizes, np.ones(2, np.int32))


def diagonals(batch: int, side: int) -> Iterator[Case]:
    yield single("MATRIX_DIAG", Fed((batch, side)))
    yield single("MATRIX_SET_DIAG", Fed((batch, side, side)), Fed((batch, side)))
