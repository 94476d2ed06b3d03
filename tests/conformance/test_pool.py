import numpy as np

from tests.conformance.layers import image_size, window_options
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


@cases({"AVERAGE_POOL_2D MAX_POOL_2D": "float32 int8 uint8 int16", "L2_POOL_2D": "float32"})
@seeded
def test_pool(kind, dtype, rng):
    (height, width), options = rng.integers(1, 6, 2).tolist(), window_options(rng, dilated=False)
    shape = (2, *image_size(rng, (height, width), options), int(rng.choice(EDGE_SIZES)))
    conforms(
        kind, random_operand(rng, shape, dtype), filter_height=height, filter_width=width, **options
    )


def test_a_maximum_does_not_hide_nan():
    x = fed([[[[1], [np.nan], [2], [3]]]], np.float32)
    expected = np.array([[[[np.nan], [3]]]], np.float32)
    gives(expected, "MAX_POOL_2D", x, filter_width=2, stride_w=2, fused_activation_function="RELU6")


def test_an_empty_window_is_refused():
    refused("window must be positive", "MAX_POOL_2D", zeros(1, 4, 4, 1), filter_height=0)
