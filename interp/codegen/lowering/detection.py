"""Lower the post-processing of detectors, in its usual form of one class for each box."""

from __future__ import annotations

import numpy as np

from cker.detection import decode_extent
from cker.strided import View
from interp.codegen.emit.types import INT32, NotNative
from interp.codegen.kernels.detection import SelectBoxes
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, temporary
from interp.codegen.lowering.terms import Term
from interp.codegen.lowering.tracer import Tracer
from interp.ops.detection import Detections


@lowers(Detections)
def lower_detections(site: Site, plan: Detections) -> list[Launch]:
    if plan.boxes_per_class or plan.classes_per_box > 1 or not plan.max_boxes:
        raise NotNative("several classes for a box")
    tracer, scores, outputs = Tracer(site), site.input(1), site.operation.outputs
    _, count, stride = scores.shape

    def column(position: int, index: int) -> Term:
        tensor = site.input(position)
        values: Term = plan.real(
            position, Term.of(tensor, View((count,), tensor.shape[-1:], index))
        )
        return values

    (top, bottom), (left, right) = (
        decode_extent(
            *(column(position, index) for position in (0, 2) for index in (axis, axis + 2)),
            scales=plan.box_scales[axis::2],
            xp=tracer,
        )
        for axis in (0, 1)
    )
    best = tracer.max(Term.of(scores)[..., -plan.classes :], axis=-1, keepdims=True)
    planes = [At(tracer.tensor(x)) for x in (plan.real(1, best), top, left, bottom, right)]
    for output in outputs:
        tracer.write(Term.constant(np.zeros(1, output.dtype)), Term.of(output))
    kernel = SelectBoxes(scores.dtype, plan.suppression, row_lanes(count, site.target.lanes))
    arguments: tuple[Argument, ...] = (
        *(count, plan.classes, plan.max_boxes),
        *(At(scores, stride - plan.classes), stride),
        *planes,
        *map(At, (temporary((count,), INT32), *outputs)),
    )
    return [
        *tracer.launches,
        Launch(kernel, arguments, 1, plan.max_boxes * count * 8 / kernel.lanes),
    ]
