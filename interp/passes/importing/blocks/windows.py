"""Convolutions and pools over one, two or three axes."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from interp.errors import ModelError, UnsupportedError
from interp.limits import current_limits
from interp.passes.importing.blocks.choices import maximum, minimum
from interp.passes.importing.blocks.movement import (
    Margins,
    concatenate,
    cut,
    extend,
    full,
    pad,
    split,
)
from interp.passes.importing.blocks.sizes import ceil_divide, known, vector
from interp.passes.importing.value import Operand, Size, Value, as_value, op


class Window(NamedTuple):
    size: Sequence[int]
    strides: Sequence[int]
    dilations: Sequence[int]
    margins: Margins

    @property
    def spans(self) -> list[int]:
        return [(n - 1) * step + 1 for n, step in zip(self.size, self.dilations)]

    def check(self, x: Value) -> None:
        if any(len(each) != x.rank - 2 for each in self):
            raise ModelError(f"its window does not have the {x.rank - 2} axes of its input")
        if min(*self.size, *self.strides, *self.dilations) < 1:
            raise ModelError("its window's sizes, strides and dilations must be positive")
        current_limits().check("operations", sum(self.size), "the taps of its window")
        if x.rank > 5:
            raise UnsupportedError("a window has at most 3 axes")

    def same_margins(self, sizes: Sequence[Size]) -> Margins:
        """Those that give ceil(size / stride) positions, with any odd cell at the end."""
        totals = [
            span - 1 if step == 1 else maximum(span - 1 - (n - 1) % step, 0)
            for n, span, step in zip(sizes, self.spans, self.strides)
        ]
        return [(total // 2, total - total // 2) for total in totals]

    def with_partial_positions(self, sizes: Sequence[Size]) -> Window:
        """With room at the end for a last position that sticks out, if it starts in the image."""
        margins = []
        for n, span, step, (before, after) in zip(sizes, self.spans, self.strides, self.margins):
            last = minimum(ceil_divide(before + n + after - span, step), (before + n - 1) // step)
            margins.append((before, maximum(last * step + span - before - n, after)))
        return self._replace(margins=margins)

    def with_unit_axis(self) -> Window:
        size, strides, dilations = (
            [1, *each] for each in (self.size, self.strides, self.dilations)
        )
        return Window(size, strides, dilations, [(0, 0), *self.margins])


def convolve(x: Value, weights: Value, bias: Value | None, window: Window, groups: int) -> Value:
    """The weights are (outputs, inputs / groups, ...)."""
    window.check(x)
    if x.rank == 3:
        operands = x.unsqueeze(2), weights.unsqueeze(2), bias
        return convolve(*operands, window.with_unit_axis(), groups).squeeze(2)
    channels, depth = weights.extent(0), weights.extent(1)
    if x.signature[1] not in (-1, depth * groups):
        raise ModelError(f"expected {depth * groups} input channels, found {x.signature[1]}")
    bias = as_value(np.zeros(channels, np.float32)) if bias is None else bias
    image, options = _padded(x.move_axis(1, -1), window, 0)
    axes = "dhw"[2 - x.rank :]
    options |= {f"dilation_{axis}_factor": n for axis, n in zip(axes, window.dilations)}
    options["signature"] = (
        x.signature[0],
        *[-1] * len(axes),
        channels // groups if x.rank == 5 else channels,
    )
    if x.rank == 5:
        filters = weights.transpose(2, 3, 4, 1, 0)
        parts = zip(*(_grouped(each, -1, groups) for each in (image, filters, bias)))
        y = concatenate([op("CONV_3D", *part, **options) for part in parts], -1)
    elif depth == 1 and groups > 1:
        options["depth_multiplier"] = channels // groups
        y = op("DEPTHWISE_CONV_2D", image, weights.transpose(1, 2, 3, 0), bias, **options)
    else:
        y = op("CONV_2D", image, weights.move_axis(1, -1), bias, **options)
    return y.move_axis(-1, 1)


def convolve_transposed(
    x: Value, weights: Value, bias: Value | None, window: Window, groups: int
) -> Value:
    """The weights are (inputs, outputs / groups, ...). The margins are cut off the full result."""
    window.check(x)
    if x.rank == 3:
        operands = x.unsqueeze(2), weights.unsqueeze(2), bias
        return convolve_transposed(*operands, window.with_unit_axis(), groups).squeeze(2)
    if max(window.dilations) > 1:
        weights = op("DILATE", weights, [1, 1, *window.dilations], 0.0)
    whole = [(n - 1) * s + k for n, s, k in zip(x.sizes[2:], window.strides, window.spans)]
    is_same = list(window.margins) == [
        ((span - step) // 2, span - step - (span - step) // 2) if span >= step else None
        for span, step in zip(window.spans, window.strides)
    ]
    sizes = [n * step for n, step in zip(x.sizes[2:], window.strides)] if is_same else whole
    shape = [x.sizes[0], *sizes, weights.extent(1)]
    options = {"padding": "SAME" if is_same else "VALID", **_strides(window)}
    kind, order = "TRANSPOSE_CONV", [1, 2, 3, 0]
    if x.rank == 5:
        kind, order = "CONV_3D_TRANSPOSE", [2, 3, 4, 1, 0]
    parts = [
        op(
            kind,
            vector(shape),
            w.transpose(*order),
            part,
            dtype=x.dtype,
            signature=known(shape),
            **options,
        )
        for w, part in zip(_grouped(weights, 0, groups), _grouped(x.move_axis(1, -1), -1, groups))
    ]
    y = concatenate(parts, -1)
    if not is_same:
        y = pad(y, [(0, 0), *((-before, -after) for before, after in window.margins), (0, 0)])
    return (y if bias is None else y + bias).move_axis(-1, 1)


def max_pool(x: Value, window: Window, partial_positions: bool) -> Value:
    window.check(x)
    window = window.with_partial_positions(x.sizes[2:]) if partial_positions else window
    return _pool(x.move_axis(1, -1), window, averages=False).move_axis(-1, 1)


def average_pool(x: Value, window: Window, partial_positions: bool, counts_margins: bool) -> Value:
    """Cells beyond the margins, which a partial position covers, never count."""
    window.check(x)
    image = x.move_axis(1, -1)
    reach = window.with_partial_positions(x.sizes[2:]) if partial_positions else window
    if not counts_margins and _is_plain(image, reach) and _is_same(image, reach):
        return _pool(image, reach, averages=True, skips_margins=True).move_axis(-1, 1)
    means = _pool(image, reach, averages=True)
    counted = window.margins if counts_margins else [(0, 0)] * len(window.size)
    if list(counted) != list(reach.margins):
        cells = [before + n + after for n, (before, after) in zip(x.sizes[2:], counted)]
        rest = [(a - c, b - d) for (a, b), (c, d) in zip(reach.margins, counted)]
        means = means / _pool(full([1, *cells, 1], 1, x.dtype), reach._replace(margins=rest), True)
    return means.move_axis(-1, 1)


def _pool(image: Value, window: Window, averages: bool, skips_margins: bool = False) -> Value:
    """Channels are last. An average counts the margins as zeros, unless it skips them."""
    if image.rank == 3:
        plane = _pool(image.unsqueeze(1), window.with_unit_axis(), averages, skips_margins)
        return plane.squeeze(1)
    lowest = -math.inf if image.dtype.kind == "f" else np.iinfo(image.dtype).min
    fill = 0 if averages else lowest
    if not _is_plain(image, window):
        return _pool_by_axes(_with_margins(image, window, fill), window, averages)
    image, options = _padded(image, window, fill, allows_same=skips_margins or not averages)
    options["filter_height"], options["filter_width"] = window.size
    return op("AVERAGE_POOL_2D" if averages else "MAX_POOL_2D", image, **options)


def _pool_by_axes(image: Value, window: Window, averages: bool) -> Value:
    """Both sums and maxima can be taken along one axis after another, a slice for each tap."""
    axes = zip(window.spans, window.strides, window.dilations)
    for axis, (span, step, gap) in enumerate(axes, 1):
        starts = image.sizes[axis] - span + 1
        taps = [cut(image, axis, at, at + starts, step) for at in range(0, span, gap)]
        image = functools.reduce(Value.__add__ if averages else maximum, taps)
    return image / math.prod(window.size) if averages else image


def _is_plain(image: Value, window: Window) -> bool:
    """Whether TFLite's pools can do it."""
    return image.rank <= 4 and max(window.dilations) == 1 and image.dtype.kind == "f"


def _is_same(image: Value, window: Window) -> bool:
    return list(window.margins) == window.same_margins(image.sizes[1:-1])


def _padded(
    image: Value, window: Window, fill: Operand, allows_same: bool = True
) -> tuple[Value, dict[str, Any]]:
    """The image and the options for an operator that pads in TFLite's two ways only."""
    if allows_same and _is_same(image, window):
        return image, {"padding": "SAME", **_strides(window)}
    return _with_margins(image, window, fill), {"padding": "VALID", **_strides(window)}


def _with_margins(image: Value, window: Window, fill: Operand) -> Value:
    return extend(image, [(0, 0), *window.margins, (0, 0)], value=fill)


def _strides(window: Window) -> dict[str, Any]:
    return {f"stride_{axis}": n for axis, n in zip("whd", window.strides[::-1])}


def _grouped(x: Value, axis: int, groups: int) -> list[Value]:
    size = x.signature[axis]
    if size >= 0 and size % groups:
        raise ModelError(f"{size} channels do not make {groups} equal groups")
    current_limits().check("operations", groups, "its groups")
    return split(x, axis, [x.sizes[axis] // groups] * groups) if groups > 1 else [x]
