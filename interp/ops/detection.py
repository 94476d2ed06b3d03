"""Non-maximum suppression, and the post-processing of SSD detectors."""

from dataclasses import dataclass

import numpy as np

from cker.affine import Affine, dequantize
from cker.detection import BoxLookup, Suppression, decode_boxes, non_max_suppression
from cker.types import Operand
from interp.ir import Array, Tensor, TensorType
from interp.ops.custom_options import integer_option, nonzero_option, real_option
from interp.ops.elementwise import affine
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Plan
from interp.ops.registry import operator

_NMS_ROLES = ("boxes", "scores", "max_output_size", "iou_threshold", "score_threshold")
_DETECTOR_TYPES = ("float32", "uint8", "int8")


@operator("NON_MAX_SUPPRESSION_V4", inputs=_NMS_ROLES, outputs=2, types=("float32",))
def prepare_hard_suppression(node: Node) -> Computed:
    indices, _, count = _suppression_outputs(node)
    return Computed((indices, count), lambda *inputs: non_max_suppression(*inputs)[::2])


@operator("NON_MAX_SUPPRESSION_V5", inputs=(*_NMS_ROLES, "sigma"), outputs=3, types=("float32",))
def prepare_soft_suppression(node: Node) -> Computed:
    _check_scalar(node, "sigma", "float32")
    return Computed(_suppression_outputs(node), non_max_suppression)


def _suppression_outputs(node: Node) -> tuple[TensorType, ...]:
    boxes, scores, limit = map(node.input, _NMS_ROLES[:3])
    node.expect_dtype(scores, np.float32)
    node.expect_shape(boxes, (*node.expect_rank(scores, 1), 4))
    for role, dtype in zip(_NMS_ROLES[2:], ("int32", "float32", "float32")):
        _check_scalar(node, role, dtype)
    shape = node.integers(limit)
    return TensorType(shape, limit.dtype), TensorType(shape, scores.dtype), limit.type


def _check_scalar(node: Node, role: str, dtype: str) -> None:
    node.expect_dtype(node.input(role), dtype)
    node.expect_shape(node.input(role), ())


@dataclass(frozen=True, eq=False)
class Detections(Plan):
    """Gives boxes, classes and scores, padded with zeros, and the number of boxes."""

    encodings: tuple[Affine | None, ...]
    """How each input is quantised."""
    box_scales: tuple[float, ...]
    classes: int
    suppression: Suppression
    max_boxes: int
    classes_per_box: int
    boxes_per_class: int | None
    """If given, each class is suppressed on its own. Otherwise a box competes with its best."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        def boxes_at(anchors: Array) -> Array:
            offsets, priors = (
                self.real(0, inputs[0][0, anchors]),
                self.real(2, inputs[2][anchors]),
            )
            return decode_boxes(offsets, priors, self.box_scales)

        scores = inputs[1][0, :, -self.classes :]  # any background class comes first
        select = self._select_by_class if self.boxes_per_class else self._select_by_box
        anchors, classes = select(scores, boxes_at)
        found = (
            boxes_at(anchors)[:, None],
            classes,
            self.real(1, scores[anchors[:, None], classes]),
        )
        slots_per_box = 1 if self.boxes_per_class else self.classes_per_box
        for output, values in zip(outputs, found):
            output[...] = 0
            slots = output.reshape(-1, slots_per_box, *output.shape[2:])
            slots[: len(anchors), : classes.shape[1]] = values
        outputs[3][0] = len(anchors)

    def _select_by_box(self, scores: Array, boxes_at: BoxLookup) -> tuple[Array, Array]:
        # numpy reduces across long rows much faster than along short ones.
        best = self.real(1, np.ascontiguousarray(scores.T).max(axis=0))
        anchors = self.suppression.select(best, boxes_at, self.max_boxes)
        ranking = np.argsort(-self.real(1, scores[anchors]), axis=1, kind="stable")
        return anchors, ranking[:, : self.classes_per_box]

    def _select_by_class(self, scores: Array, boxes_at: BoxLookup) -> tuple[Array, Array]:
        assert self.boxes_per_class
        real, limit = self.real(1, scores), min(self.boxes_per_class, self.max_boxes)
        chosen = [self.suppression.select(column, boxes_at, limit) for column in real.T]
        anchors = np.concatenate(chosen)
        classes = np.repeat(np.arange(self.classes), list(map(len, chosen)))
        best = np.argsort(-real[anchors, classes], kind="stable")[: self.max_boxes]
        return anchors[best], classes[best, None]

    def real(self, position: int, values: Operand) -> Operand:
        """The real numbers that values of an input stand for."""
        encoding = self.encodings[position]
        return dequantize(values, source=encoding) if encoding else values


@operator(
    "CUSTOM:TFLite_Detection_PostProcess",
    inputs=("boxes", "scores", "anchors"),
    outputs=4,
    options={"detections_per_class": 100, "use_regular_nms": False},
    types=_DETECTOR_TYPES,
)
def prepare_detection_postprocess(node: Node) -> Detections:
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
    return Detections(
        outputs=tuple(TensorType(shape, np.dtype(np.float32)) for shape in shapes),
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


def _encoding(node: Node, tensor: Tensor) -> Affine | None:
    node.expect_dtype(tensor, *_DETECTOR_TYPES)
    return None if tensor.dtype == np.float32 else affine(node, tensor)
