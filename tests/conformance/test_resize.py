import numpy as np
import pytest

from interp.ir import Quantization
from interp.ops.builder import Builder
from tests.conformance.harness import assert_conforms, random_array
from tests.conformance.single import (
    EDGE_SIZES,
    cases,
    conforms,
    fed,
    gives,
    random_operand,
    refused,
    seeded,
    zeros,
)

KINDS = ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"]


@cases({" ".join(KINDS): "float32 int8 uint8 int16", KINDS[1]: "float16 int32"})
@pytest.mark.parametrize("mode", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
@seeded
def test_resizes(kind, dtype, mode, rng):
    channels = rng.choice(EDGE_SIZES if rng.random() < 0.6 else [1, 2, 3])
    x = random_operand(rng, (rng.integers(1, 3), *rng.integers(1, [6, 25]), channels), dtype)
    conforms(kind, x, rng.integers(1, [12, 45], dtype=np.int32), **mode)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("channels", [1, 20])
def test_dynamic_images(kind, channels):
    rng, builder = np.random.default_rng(0), Builder()
    y = builder.op(kind, builder.input("x", (None, None, None, channels)), [6, 18])
    shapes = [(1, 1, 1), (2, 3, 9), (1, 7, 40)]
    feeds = [[random_array(rng, (*shape, channels), np.float32)] for shape in shapes]
    assert_conforms(builder.module(y), *feeds)


@pytest.mark.parametrize("kind", KINDS)
def test_size_given_at_run_time(kind):
    x = random_operand(np.random.default_rng(0), (1, 3, 4, 2), "float32")
    conforms(kind, x, fed([5, 19], np.int32))


def test_nearest_takes_both_modes_at_once():
    x = random_operand(np.random.default_rng(0), (1, 3, 4, 2), "int8")
    conforms("RESIZE_NEAREST_NEIGHBOR", x, [7, 9], align_corners=True, half_pixel_centers=True)


def test_a_rounded_step_stays_within_the_image():
    """Here 1024ths carry the reference past the last pixel, where it reads other memory."""
    x = fed(np.full((1, 1, 3, 1), 7), np.int8, Quantization.of(1))
    gives(np.full((1, 1, 2000, 1), 7, np.int8), "RESIZE_BILINEAR", x, [1, 2000])


@pytest.mark.parametrize("kind", KINDS)
def test_refusals(kind):
    refused("rank 4", kind, zeros(2, 2, 1), [3, 3])
    refused(r"shape \(2,\)", kind, zeros(1, 2, 2, 1), [3])
    refused("size must be positive", kind, zeros(1, 2, 2, 1), [3, 0])
    refused("image must be positive", kind, zeros(1, 0, 2, 1), [3, 3])
    refused("sides of at most", kind, zeros(1, 2, 2, 1), [3, 2**31 - 1])


def test_bilinear_refuses_both_modes_at_once():
    modes = {"align_corners": True, "half_pixel_centers": True}
    refused("exclude each other", "RESIZE_BILINEAR", zeros(1, 2, 2, 1), [3, 3], **modes)
