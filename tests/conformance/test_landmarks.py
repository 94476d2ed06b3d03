"""No oracle runs MediaPipe's transforms on their own, so these tests state their geometry."""

import numpy as np
import pytest

import interp
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_gives


def affine(rows):
    matrix = np.eye(4, dtype=np.float32)
    matrix[:2, [0, 1, 3]] = rows
    return matrix[None]


def crop(subset):
    return single(
        "CUSTOM:Landmarks2TransformMatrix",
        [declared((1, 4, 3))],
        [declared((1, 4, 4))],
        subset_idxs=subset,
        left_rotation_idx=0,
        right_rotation_idx=1,
        target_rotation_radians=0.0,
        output_width=8,
        output_height=4,
        scale_x=2.0,
        scale_y=1.0,
    )


def test_the_crop_turns_with_the_landmarks():
    # The crop's x axis runs 8 down the image and is doubled. Its y axis runs 2 to the left.
    points = np.float32([[[10, 20, 5], [10, 28, 5], [8, 24, 5], [99, 99, 99]]])
    assert_gives(crop((0, 1, 2)), [[points]], [[affine([[0, -0.5, 10], [2, 0, 16]])]])


def test_the_subset_must_lie_among_the_landmarks():
    with pytest.raises(interp.ModelError, match="subset_idxs"):
        interp.load(crop((0, 4)))


def test_landmarks_keep_their_depth():
    inputs = [declared((1, 1, 3)), affine([[0, -2, 10], [3, 0, 20]])]
    module = single("CUSTOM:TransformLandmarks", inputs, [declared((1, 1, 3))])
    assert_gives(module, [[np.float32([[[1, 2, 7]]])]], [[np.float32([[[6, 23, 7]]])]])


def test_sampling_interpolates_at_pixel_centres_and_is_zero_outside():
    image = np.arange(12, dtype=np.float32).reshape(1, 3, 4, 1)
    inputs = [declared(image.shape), affine([[2, 0, 0], [0, 1, 1]])]
    options = {"output_height": 2, "output_width": 3}
    module = single("CUSTOM:TransformTensorBilinear", inputs, [declared(())], **options)
    expected = np.float32([[4.5, 6.5, 0], [8.5, 10.5, 0]]).reshape(1, 2, 3, 1)
    assert_gives(module, [[image]], [[expected]])
