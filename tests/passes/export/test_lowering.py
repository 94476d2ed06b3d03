import numpy as np
import pytest

from interp.passes.export import lowering
from tests.passes.nets import FINE, assert_declines, assert_fires
from tests.passes.rules.test_layers import grouped


def strided(n, x, strides, **masks):
    return n.STRIDED_SLICE(x, [-2, 1], [9, 3], strides, **masks)


def dense(n, *shape):
    return n.FULLY_CONNECTED(n.x(*shape), n.random(4, 3), n.random(4), keep_num_dims=True)


def dequantized(n, factor, dtype=np.int8):
    return n.MUL(n.DEQUANTIZE(n.x(None, 3, dtype=dtype)), factor)


FIRING = [
    (lowering.broadcast_to_tile, lambda n: n.BROADCAST_TO(n.x(3, 1), [2, 3, 4]), "RESHAPE TILE"),
    (
        lowering.reduction_to_pool,
        lambda n: n.MEAN(n.x(2, 3, 4, 5), [2, 1], keep_dims=True),
        "AVERAGE_POOL_2D",
    ),
    (
        lowering.reduction_to_pool,
        lambda n: n.SUM(n.x(2, 3), [-1]),
        "RESHAPE AVERAGE_POOL_2D MUL RESHAPE",
    ),
    (
        lowering.reduction_to_pool,
        lambda n: n.REDUCE_MAX(n.x(2, 3, 4, 5), [0, 1, 2]),
        "RESHAPE MAX_POOL_2D RESHAPE",
    ),
    (lowering.minimum_to_maximum, lambda n: n.MINIMUM(n.x(9), 0.5), "NEG MAXIMUM NEG"),
    (lowering.subtract_to_add, lambda n: n.SUB(n.x(9), n.x(9), activation="RELU"), "NEG ADD"),
    (lowering.divide_to_multiply, lambda n: n.DIV(n.x(9), n.x(9)), "POW MUL"),
    (lowering.negate_to_multiply, lambda n: n.NEG(n.x(9)), "MUL"),
    (
        lowering.blocks_to_transpose,
        lambda n: n.DEPTH_TO_SPACE(n.x(2, 3, 5, 12, dtype=np.int8), block_size=2),
        "RESHAPE TRANSPOSE RESHAPE",
    ),
    (
        lowering.blocks_to_transpose,
        lambda n: n.SPACE_TO_DEPTH(n.x(2, 6, 10, 3), block_size=2),
        "RESHAPE TRANSPOSE RESHAPE",
    ),
    (
        lowering.split_grouped_convolution,
        lambda n: grouped(n, 2),
        "SPLIT CONV_2D CONV_2D CONCATENATION",
    ),
    (lowering.fold_scale_into_dequantize, lambda n: dequantized(n, 3.0), "RESHAPE DEQUANTIZE"),
    (
        lowering.flatten_fully_connected,
        lambda n: dense(n, None, 2, 3),
        "RESHAPE FULLY_CONNECTED RESHAPE",
    ),
    (lowering.tile_each_axis, lambda n: n.TILE(n.x(2, 3, 2), [2, 1, 3]), "TILE TILE"),
    (lowering.strided_slice_to_slice, lambda n: strided(n, n.x(4, 5, 2), [1, 1]), "SLICE"),
    (
        lowering.strided_slice_to_slice,
        lambda n: strided(n, n.x(4, 5), [1, 1], shrink_axis_mask=1, begin_mask=2),
        "SLICE RESHAPE",
    ),
    (
        lowering.gather_with_vector,
        lambda n: n.GATHER(n.x(2, 3), n.x(dtype=np.int32), axis=1),
        "RESHAPE GATHER RESHAPE",
    ),
]
DECLINING = [
    (lowering.broadcast_to_tile, lambda n: n.BROADCAST_TO(n.x(3), n.SHAPE(n.x(None, 3)))),
    (lowering.reduction_to_pool, lambda n: n.MEAN(n.x(2, 3, 4), [0, 2])),
    (lowering.reduction_to_pool, lambda n: n.MEAN(n.x(None, 3), [0])),
    (lowering.reduction_to_pool, lambda n: n.MEAN(n.x(2, 3, dtype=np.int8), [0])),
    (lowering.minimum_to_maximum, lambda n: n.MINIMUM(*[n.x(9, dtype=np.int8)] * 2)),
    (lowering.subtract_to_add, lambda n: n.SUB(*[n.x(9, dtype=np.int8)] * 2)),
    (lowering.divide_to_multiply, lambda n: n.DIV(n.x(9, dtype=np.int32), 2)),
    (lowering.negate_to_multiply, lambda n: n.NEG(n.x(9, dtype=np.int32))),
    (lowering.blocks_to_transpose, lambda n: n.DEPTH_TO_SPACE(n.x(None, 1, 1, 4), block_size=2)),
    (lowering.split_grouped_convolution, lambda n: grouped(n, 4)),
    (lowering.split_grouped_convolution, lambda n: grouped(n, 2, np.int8)),
    (lowering.fold_scale_into_dequantize, lambda n: dequantized(n, -3.0)),
    (lowering.fold_scale_into_dequantize, lambda n: dequantized(n, 3.0, np.float16)),
    (lowering.flatten_fully_connected, lambda n: dense(n, 2, 3)),
    (lowering.flatten_fully_connected, lambda n: dense(n, None, None, 3)),
    (lowering.tile_each_axis, lambda n: n.TILE(n.x(2, 3), [1, 3])),
    (
        lowering.tile_each_axis,
        lambda n: n.TILE(n.x(2, 3, dtype=np.int8), [2, 3], quantization=FINE),
    ),
    (lowering.strided_slice_to_slice, lambda n: strided(n, n.x(4, 5), [1, 2])),
    (lowering.strided_slice_to_slice, lambda n: strided(n, n.x(4, 5), [1, 1], new_axis_mask=1)),
    (lowering.gather_with_vector, lambda n: n.GATHER(n.x(2, 3), [1])),
]


@pytest.mark.parametrize(("rule", "make", "left"), FIRING, ids=[row[0].name for row in FIRING])
def test_fires(rule, make, left):
    assert_fires(rule, make, left)


@pytest.mark.parametrize(("rule", "make"), DECLINING, ids=[row[0].name for row in DECLINING])
def test_declines(rule, make):
    assert_declines(rule, make)
