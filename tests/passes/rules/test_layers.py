import numpy as np
import pytest

from interp.passes.rules import layers
from tests.passes.nets import FINE, assert_declines, assert_fires, cases


def dilated(
    n, padding, crops, dtype=np.float32, weights=None, block=(2, 3), rescale=None, **options
):
    x = n.x(1, 7, 6, 2, dtype=dtype)
    batched = n.SPACE_TO_BATCH_ND(x, [2, 3], padding, quantization=rescale)
    convolved = n.conv(batched, weights=weights or dtype, **{"padding": "VALID", **options})
    return n.BATCH_TO_SPACE_ND(convolved, block, crops)


SAME = [[2, 3], [3, 3]], [[0, 1], [0, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.parametrize(
    ("margins", "left"),
    [
        (SAME, "CONV_2D"),
        (([[0, 1], [1, 2]], [[0, 1], [0, 0]]), "PAD CONV_2D"),
        (([[1, 2], [3, 0]], [[1, 1], [1, 0]]), "PAD CONV_2D"),
    ],
)
def test_recover_dilated_convolution(dtype, margins, left):
    assert_fires(layers.recover_dilated_convolution, lambda n: dilated(n, *margins, dtype), left)


@cases(
    hybrid=lambda n: dilated(n, *SAME, weights=np.int8),
    other_block=lambda n: dilated(n, *SAME, block=(3, 2)),
    strided=lambda n: dilated(n, *SAME, stride_h=2),
    crops_the_image=lambda n: dilated(n, SAME[0], [[3, 1], [0, 0]]),
    rescaled=lambda n: dilated(n, *SAME, np.int8, rescale=FINE),
)
def test_recover_dilated_convolution_declines(make):
    assert_declines(layers.recover_dilated_convolution, make)


def grouped(n, group_inputs, weights=np.float32, channels=4):
    filters = n.random(8, 2, 3, group_inputs, dtype=weights)
    options = {"padding": "SAME", "stride_h": 2, "stride_w": 1, "activation": "RELU"}
    return n.CONV_2D(n.x(1, 5, 5, channels), filters, n.random(8), **options)


def test_grouped_to_depthwise():
    assert_fires(layers.grouped_to_depthwise, lambda n: grouped(n, 1), "DEPTHWISE_CONV_2D")


@cases(
    wider_groups=lambda n: grouped(n, 2),
    hybrid=lambda n: grouped(n, 1, np.int8),
    one_channel=lambda n: grouped(n, 1, channels=1),
)
def test_grouped_to_depthwise_declines(make):
    assert_declines(layers.grouped_to_depthwise, make)


def test_pad_with_zeros():
    assert_fires(layers.pad_with_zeros, lambda n: n.PADV2(n.x(3), [[1, 2]], 0.0), "PAD")
    assert_declines(layers.pad_with_zeros, lambda n: n.PADV2(n.x(3), [[1, 2]], 1.0))


@cases(
    plain=lambda n: n.BATCH_MATMUL(n.x(None, 2, 3), n.random(3, 4)),
    transposed=lambda n: n.BATCH_MATMUL(n.x(2, 2, 3), n.random(1, 4, 3), adj_y=True),
)
def test_matmul_to_fully_connected(make):
    assert_fires(layers.matmul_to_fully_connected, make, "FULLY_CONNECTED")


@cases(
    computed=lambda n: n.BATCH_MATMUL(n.x(2, 3), n.x(3, 4)),
    many_matrices=lambda n: n.BATCH_MATMUL(n.x(2, 2, 3), n.random(2, 3, 4)),
    adds_an_axis=lambda n: n.BATCH_MATMUL(n.x(2, 3), n.random(1, 3, 4)),
    transposed_input=lambda n: n.BATCH_MATMUL(n.x(3, 2), n.random(3, 4), adj_x=True),
    hybrid=lambda n: n.BATCH_MATMUL(n.x(2, 3), n.random(3, 4, dtype=np.int8)),
    integers=lambda n: n.BATCH_MATMUL(n.x(2, 3, dtype=np.int8), n.random(3, 4, dtype=np.int8)),
)
def test_matmul_to_fully_connected_declines(make):
    assert_declines(layers.matmul_to_fully_connected, make)


def test_fold_transpose_into_matmul():
    def make(n):
        left, right = (n.TRANSPOSE(n.x(2, 3, 4), (0, 2, 1)) for _ in range(2))
        return n.BATCH_MATMUL(left, right, adj_y=True)

    assert_fires(layers.fold_transpose_into_matmul, make, "BATCH_MATMUL")


@cases(
    other_axes=lambda n: n.BATCH_MATMUL(n.TRANSPOSE(n.x(2, 3, 4), (1, 0, 2)), n.x(4, 2)),
    hybrid=lambda n: n.BATCH_MATMUL(n.TRANSPOSE(n.x(3, 2), (1, 0)), n.random(3, 4, dtype=np.int8)),
)
def test_fold_transpose_into_matmul_declines(make):
    assert_declines(layers.fold_transpose_into_matmul, make)
