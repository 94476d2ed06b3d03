"""MediaPipe's operators that crop around landmarks and map the results back (their version 2)."""

from functools import partial

import numpy as np

from cker import landmarks
from interp.ir import TensorType
from interp.ops.custom_options import integer_option, real_option
from interp.ops.node import Node
from interp.ops.plan import Traced
from interp.ops.registry import operator


@operator("CUSTOM:Landmarks2TransformMatrix", inputs=("landmarks",), types=("float32",))
def prepare_landmarks_to_transform(node: Node) -> Traced:
    points = node.input("landmarks")
    count = node.expect_rank(points, 3)[1]
    node.expect_shape(points, (1, count, 3))
    subset = node.options.get("subset_idxs")
    if not (subset and isinstance(subset, tuple | list) and all(i in range(count) for i in subset)):
        raise node.error(f"option subset_idxs: expected positions among {count} landmarks")
    crop = landmarks.Crop(
        subset=np.array(subset, np.intp),
        left=integer_option(node, "left_rotation_idx", 0, count - 1),
        right=integer_option(node, "right_rotation_idx", 0, count - 1),
        angle=real_option(node, "target_rotation_radians"),
        size=_output_size(node)[::-1],
        margin=(real_option(node, "scale_x", 0), real_option(node, "scale_y", 0)),
    )
    return Traced((TensorType((1, 4, 4), points.dtype),), crop.transform)


@operator("CUSTOM:TransformLandmarks", inputs=("landmarks", "transform"), types=("float32",))
def prepare_transform_landmarks(node: Node) -> Traced:
    points = node.input("landmarks")
    count = node.expect_rank(points, 3)[1]
    node.expect_shape(points, (1, count, 2), (1, count, 3))
    _check_transform(node)
    return Traced((points.type,), landmarks.transform_landmarks)


@operator("CUSTOM:TransformTensorBilinear", inputs=("image", "transform"), types=("float32",))
def prepare_transform_tensor(node: Node) -> Traced:
    image = node.input("image")
    batch, rows, columns, channels = node.expect_rank(image, 4)
    if batch != 1 or rows * columns == 0:
        raise node.mismatch(image, "one image with pixels", f"shape {image.shape}")
    _check_transform(node)
    height, width = _output_size(node)
    kernel = partial(landmarks.sample_bilinear, height=height, width=width)
    return Traced((TensorType((1, height, width, channels), image.dtype),), kernel)


def _output_size(node: Node) -> tuple[int, int]:
    return integer_option(node, "output_height", 1), integer_option(node, "output_width", 1)


def _check_transform(node: Node) -> None:
    node.expect_dtype(node.input("transform"), np.float32)
    node.expect_shape(node.input("transform"), (1, 4, 4), (1, 1, 4, 4))
