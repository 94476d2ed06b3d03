"""What detectors pick out their boxes and regions with."""

import math
from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.limits import current_limits
from interp.passes.importing.blocks.choices import clip, maximum, minimum, where
from interp.passes.importing.blocks.indexing import nonzero
from interp.passes.importing.blocks.movement import (
    along,
    concatenate,
    full,
    iota,
    reshape,
    split,
    stack,
)
from interp.passes.importing.blocks.sampling import grid_sample, sample
from interp.passes.importing.blocks.sizes import as_size, real
from interp.passes.importing.blocks.windows import Window, average_pool
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, as_value, multi_op, op

_OVER_HALF_A_STEP = 1.01 * 2**-24  # adding this share of a float32 gives the next one


@converts("onnx::NonMaxSuppression")
def suppress(
    boxes: Value,
    scores: Value,
    limit: Value | None = None,
    overlap: Value | None = None,
    threshold: Value | None = None,
    *,
    center_point_box: Literal[0, 1],
) -> Value:
    """Rows of sample, class and box. TFLite's operator takes one class of one sample."""
    if center_point_box:
        centres, sides = split(boxes, -1, [2, 2])
        boxes = concatenate([centres - sides / 2, centres + sides / 2], -1)
    count = maximum(minimum(0 if limit is None else as_size(limit), scores.sizes[2]), 0)
    # TFLite suppresses at the threshold, and ONNX only above it.
    overlap = as_value(0.0) if overlap is None else reshape(overlap, [])
    overlap = overlap + maximum(overlap * _OVER_HALF_A_STEP, np.finfo(np.float32).tiny)
    threshold = as_value(-math.inf) if threshold is None else reshape(threshold, [])
    current_limits().check("operations", scores.extent(0) * scores.extent(1), "its classes")
    rows, kept = [], []
    for image in range(scores.extent(0)):
        own_boxes, own_scores = op("GATHER", boxes, image), op("GATHER", scores, image)
        for label in range(scores.extent(1)):
            inputs = own_boxes, op("GATHER", own_scores, label), as_value(count), overlap, threshold
            chosen, found = multi_op("NON_MAX_SUPPRESSION_V4", inputs, [np.int32] * 2, [(-1,), ()])
            rows.append(stack([*(full([count], n, np.int32) for n in (image, label)), chosen], 1))
            kept.append(iota(count) < found)
    positions = nonzero(concatenate(kept, 0)).squeeze(1)
    return op("GATHER", concatenate(rows, 0), positions).cast(np.int64)


@converts("onnx::RoiAlign")
def align_regions(
    x: Value,
    regions: Value,
    samples: Value,
    *,
    mode: Literal["avg"],
    output_height: int,
    output_width: int,
    sampling_ratio: int,
    spatial_scale: float,
    coordinate_transformation_mode: Literal[
        "half_pixel", "output_half_pixel"
    ] = "output_half_pixel",
) -> Value:
    if sampling_ratio < 1:
        raise UnsupportedError("a sampling_ratio that follows each region's size is not supported")
    centred = coordinate_transformation_mode == "half_pixel"
    left, top, right, bottom = split(regions * spatial_scale - 0.5 * centred, 1, [1] * 4)
    sides = (top, bottom, output_height), (left, right, output_width)
    points, inside = [], as_value(True)
    for axis, (start, end, cells) in enumerate(sides):
        length, count = end - start if centred else maximum(end - start, 1), cells * sampling_ratio
        at = (start + length * ((iota(count).cast(np.float32) + 0.5) / count)).unsqueeze(2 - axis)
        n = real(x.sizes[2 + axis])
        points.append(clip(at, 0, n - 1))
        inside = inside & (at >= -1) & (at <= n)
    values = where(inside.unsqueeze(-1), sample(x, along(samples, 0, 3), points), 0)
    cell = Window([sampling_ratio] * 2, [sampling_ratio] * 2, [1, 1], [(0, 0)] * 2)
    return average_pool(values.move_axis(-1, 1), cell, False, counts_margins=True)


@converts("onnx::GridSample")
def sample_grid(
    x: Value,
    grid: Value,
    *,
    mode: Literal["linear", "bilinear", "nearest"],
    padding_mode: Literal["zeros", "border"],
    align_corners: int,
) -> Value:
    return grid_sample(x, grid, mode == "nearest", padding_mode == "border", bool(align_corners))
