"""What detectors end with."""

import math
from typing import Literal

import numpy as np

from interp.passes.importing.blocks.indexing import nonzero
from interp.passes.importing.blocks.movement import concatenate, full, iota, reshape, split, stack
from interp.passes.importing.blocks.sizes import as_size, maximum, minimum
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, as_value, multi_op, op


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
    overlap = overlap + maximum(overlap * 2**-24 * 1.01, np.finfo(np.float32).tiny)
    threshold = as_value(-math.inf) if threshold is None else reshape(threshold, [])
    rows, kept = [], []
    for sample in range(scores.extent(0)):
        own_boxes, own_scores = op("GATHER", boxes, sample), op("GATHER", scores, sample)
        for label in range(scores.extent(1)):
            inputs = own_boxes, op("GATHER", own_scores, label), as_value(count), overlap, threshold
            chosen, found = multi_op("NON_MAX_SUPPRESSION_V4", inputs, [np.int32] * 2, [(-1,), ()])
            rows.append(stack([*(full([count], n, np.int32) for n in (sample, label)), chosen], 1))
            kept.append(iota(count) < found)
    return op("GATHER", concatenate(rows, 0), nonzero(concatenate(kept, 0)).squeeze(1)).cast(
        np.int64
    )
