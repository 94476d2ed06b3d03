"""Lower non-maximum suppression."""

import numpy as np

from interp.codegen.emit.types import FLOAT32, INT32, NotNative
from interp.codegen.kernels.soft_suppression import SuppressSoftly
from interp.codegen.launch import At, Launch
from interp.codegen.lowering.map import fill_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, temporary
from interp.ir import Tensor
from interp.ops.detection import Suppress


@lowers(Suppress)
def lower_suppress(site: Site, plan: Suppress) -> list[Launch]:
    boxes, scores, _, most_overlap, least_score, *given_sigma = site.operation.operands
    indices, *final_scores, total = site.operation.outputs
    count, limit = scores.size, indices.size
    if not limit:
        raise NotNative("no slots")
    [sigma] = given_sigma or [Tensor.constant("sigma", np.float32(0))]
    [final] = final_scores or [temporary(indices.shape, FLOAT32)]
    heap = [temporary((count,), dtype) for dtype in (FLOAT32, INT32, INT32)]
    kept = temporary((min(count, limit), 4), FLOAT32)
    tensors = boxes, scores, most_overlap, least_score, sigma, *heap, kept, indices, final, total
    cycles = count * (20 + 10 * min(count, limit))
    return [
        *(fill_launch(site.target, output, 0) for output in (indices, *final_scores)),
        Launch(SuppressSoftly(), (count, limit, *map(At, tensors)), 1, cycles),
    ]
