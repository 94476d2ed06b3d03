import numpy as np
import pytest

from interp.passes.rules import copies
from tests.passes.nets import FINE, assert_declines, assert_fires, cases, kinds, rewritten


@cases(
    slice=lambda n: n.SLICE(n.x(2, 3), [0, 0], [2, -1]),
    strided=lambda n: n.STRIDED_SLICE(n.x(2, 3), [0], [9], [1]),
    pad=lambda n: n.PAD(n.x(3), [[0, 0]]),
    tile=lambda n: n.TILE(n.x(3), [1]),
    pack_and_unpack=lambda n: n.UNPACK(n.PACK(n.x(3), values_count=1), num=1),
    concatenation=lambda n: n.CONCATENATION(n.x(3)),
    split=lambda n: n.SPLIT(0, n.x(3), num_splits=1),
)
def test_drop_idle_copy(make):
    assert_fires(copies.drop_idle_copy, lambda n: n.ABS(make(n)))
    assert kinds(rewritten(lambda n: n.ABS(make(n)))[0]) == ["ABS"]


@cases(
    part=lambda n: n.SLICE(n.x(3), [0], [2]),
    reversed=lambda n: n.STRIDED_SLICE(n.x(3), [0], [0], [-1], begin_mask=1, end_mask=1),
    whole_placeholder=lambda n: n.SLICE(n.x(None), [0], [1]),
    rescaled=lambda n: n.CONCATENATION(n.x(3, dtype=np.int8), quantization=FINE),
)
def test_drop_idle_copy_declines(make):
    assert_declines(copies.drop_idle_copy, lambda n: n.RELU(make(n)))


@pytest.mark.parametrize("kind", ["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize("options", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
def test_drop_idle_resize(kind, dtype, options):
    def make(n):
        return n.RELU(n.op(kind, n.x(None, 5, 7, 2, dtype=dtype), [5, 7], **options))

    assert_fires(copies.drop_idle_resize, make, "RELU")


@cases(
    other_size=lambda n: n.RESIZE_BILINEAR(n.x(1, 2, 3, 1), [3, 2]),
    placeholder=lambda n: n.RESIZE_BILINEAR(n.x(1, None, 3, 1), [1, 3]),
    both_options=lambda n: n.RESIZE_NEAREST_NEIGHBOR(
        n.x(1, 2, 3, 1), [2, 3], align_corners=True, half_pixel_centers=True
    ),
    rescaled=lambda n: n.RESIZE_BILINEAR(n.x(1, 2, 3, 1, dtype=np.int8), [2, 3], quantization=FINE),
)
def test_drop_idle_resize_declines(make):
    assert_declines(copies.drop_idle_resize, lambda n: n.RELU(make(n)))


def odd_rows(n, x, **options):
    return n.STRIDED_SLICE(x, [1], [0], [2], end_mask=1, **options)


def backwards(n, x):
    return n.STRIDED_SLICE(x, [0], [0], [-1], begin_mask=1, end_mask=1)


@cases(
    one_axis_each=lambda n: n.STRIDED_SLICE(odd_rows(n, n.x(6, 7)), [0, -5], [9, -1], [1, 3]),
    one_axis_twice=lambda n: odd_rows(n, odd_rows(n, n.x(11, 2, dtype=np.int8))),
    plain=lambda n: n.SLICE(n.SLICE(n.x(6, 7), [1, 2], [-1, 4]), [2, 1], [2, -1]),
    reversed_twice=lambda n: backwards(n, backwards(n, n.x(4))),
)
def test_merge_slices(make):
    assert_fires(copies.merge_slices, make, "STRIDED_SLICE")


@cases(
    dynamic=lambda n: odd_rows(n, odd_rows(n, n.x(8, None))),
    reversed=lambda n: odd_rows(n, backwards(n, n.x(4))),
    empty=lambda n: odd_rows(n, odd_rows(n, n.x(3))),
    drops_an_axis=lambda n: odd_rows(n, odd_rows(n, n.x(4, 4), shrink_axis_mask=1)),
    rescaled=lambda n: odd_rows(n, odd_rows(n, n.x(8, dtype=np.int8)), quantization=FINE),
    computed_start=lambda n: odd_rows(n, n.SLICE(n.x(8), n.x(1, dtype=np.int32), [4])),
)
def test_merge_slices_declines(make):
    assert_declines(copies.merge_slices, make)
