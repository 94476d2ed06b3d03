"""Non-maximum suppression, and the post-processing of SSD detectors."""

import numpy as np

from cker.affine import Affine
from cker.detection import Detector, Suppression
from cker.soft_suppression import non_max_suppression
from interp.ir import Tensor, TensorType
from interp.limits import current_limits
from interp.ops.custom_options import integer_option, nonzero_option, real_option
from interp.ops.elementwise import affine
from interp.ops.node import Node
from interp.ops.plan import Computed, Traced
from interp.ops.registry import operator

_NMS_ROLES = ("boxes", "scores", "max_output_size", "iou_threshold", "score_threshold")
_DETECTOR_TYPES = ("float32", "uint8", "int8")


class Suppress(Computed):
    """Gives indices, their scores if there is a sigma, and their count."""


@operator("NON_MAX_SUPPRESSION_V4", inputs=_NMS_ROLES, outputs=2, types=("float32",))
def prepare_hard_suppression(node: Node) -> Suppress:
    indices, _, count = _suppression_outputs(node)
    return Suppress((indices, count), lambda *inputs: non_max_suppression(*inputs)[::2])


@operator("NON_MAX_SUPPRESSION_V5", inputs=(*_NMS_ROLES, "sigma"), outputs=3, types=("float32",))
def prepare_soft_suppression(node: Node) -> Suppress:
    _check_scalar(node, "sigma", "float32")
    return Suppress(_suppression_outputs(node), non_max_suppression)


def _suppression_outputs(node: Node) -> tuple[TensorType, ...]:
    boxes, scores, limit = map(node.input, _NMS_ROLES[:3])
    node.expect_dtype(scores, np.float32)
    node.expect_shape(boxes, (*node.expect_rank(scores, 1), 4))
    for role, dtype in zip(_NMS_ROLES[2:], ("int32", "float32", "float32")):
        _check_scalar(node, role, dtype)
    shape = node.integers(limit)
    _check_comparisons(node, scores.size, *shape)
    return TensorType(shape, limit.dtype), TensorType(shape, scores.dtype), limit.type


def _check_comparisons(node: Node, boxes: int, limit: int, rounds: int = 1) -> None:
    """Each box that is selected may be compared with every other."""
    work = rounds * boxes * min(boxes, limit)
    current_limits().check("work", work, f"{node.operation.label}: its work")


def _check_scalar(node: Node, role: str, dtype: str) -> None:
    node.expect_dtype(node.input(role), dtype)
    node.expect_shape(node.input(role), ())


@operator(
    "CUSTOM:TFLite_Detection_PostProcess",
    inputs=("boxes", "scores", "anchors"),
    outputs=4,
    options={"detections_per_class": 100, "use_regular_nms": False},
    types=_DETECTOR_TYPES,
)
def prepare_detection_postprocess(node: Node) -> Traced:
    boxes, scores, anchors = operands = list(map(node.input, ("boxes", "scores", "anchors")))
    _, count, coordinates = node.expect_rank(boxes, 3)
    classes = integer_option(node, "num_classes", 1)
    node.expect_shape(boxes, (1, count, max(coordinates, 4)))
    node.expect_shape(scores, (1, count, classes), (1, count, classes + 1))
    node.expect_shape(anchors, (count, 4))
    max_boxes = integer_option(node, "max_detections")
    classes_per_box = integer_option(node, "max_classes_per_detection", 1)
    slots, by_class = max_boxes * classes_per_box, node.options["use_regular_nms"]
    shapes = (1, slots, 4), (1, slots), (1, slots), (1,)
    detector = Detector(
        encodings=tuple(_encoding(node, tensor) for tensor in operands),
        box_scales=tuple(nonzero_option(node, f"{name}_scale") for name in "yxhw"),
        classes=classes,
        suppression=Suppression(
            np.float32(real_option(node, "nms_score_threshold")),
            np.float32(real_option(node, "nms_iou_threshold", 0, 1)),
        ),
        max_boxes=max_boxes,
        classes_per_box=classes_per_box,
        boxes_per_class=integer_option(node, "detections_per_class", 1) if by_class else None,
    )
    _check_comparisons(node, count, max_boxes, classes if by_class else 1)
    outputs = tuple(TensorType(shape, np.dtype(np.float32)) for shape in shapes)
    return Traced(outputs, detector.detect)


def _encoding(node: Node, tensor: Tensor) -> Affine | None:
    node.expect_dtype(tensor, *_DETECTOR_TYPES)
    return None if tensor.dtype == np.float32 else affine(node, tensor)
