import functools

import numpy as np

from interp.passes.rules.cleanup import fold_constants, merge_duplicates, remove_dead_code
from tests.passes.nets import FINE, assert_declines, assert_fires, cases


def size_of(n, x, axis):
    return n.STRIDED_SLICE(n.SHAPE(x), [axis], [axis + 1], [1], shrink_axis_mask=1)


@cases(
    half_weights=lambda n: n.ADD(n.x(3), n.DEQUANTIZE(n.random(3, dtype=np.float16))),
    chain=lambda n: n.ADD(n.x(3), n.EXP(n.NEG(n.random(3)))),
    static_shape=lambda n: n.ADD(n.x(2, dtype=np.int32), n.SHAPE(n.ABS(n.x(4, 5)))),
    static_size_of_dynamic=lambda n: n.ADD(n.x(dtype=np.int32), size_of(n, n.x(None, 5), 1)),
    rank_of_dynamic=lambda n: n.ADD(n.x(dtype=np.int32), n.RANK(n.x(None, 5))),
    output=lambda n: (n.ADD(n.x(3), 1.0), n.NEG(n.random(3))),
)
def test_fold_constants(make):
    assert_fires(fold_constants, make, "ADD")


@cases(
    dynamic_shape=lambda n: n.SHAPE(n.x(None, 5)),
    dynamic_size=lambda n: size_of(n, n.x(None, 5), 0),
    shape_from_data=lambda n: n.RANK(n.WHERE(n.x(5), dtype=np.int64)),
    variable=lambda n: n.NEG(n.variable((3,))),
    large_expansion=lambda n: n.REDUCE_MAX(n.FILL([1100, 1000], 1.0, dtype=np.float32), [0]),
)
def test_fold_constants_declines(make):
    assert_declines(fold_constants, make)


def test_remove_dead_code():
    assert_fires(remove_dead_code, lambda n: [n.EXP(n.NEG(x := n.x(3))), n.ABS(x)][1], "ABS")


def test_remove_dead_code_keeps_what_touches_state():
    assert_declines(remove_dead_code, lambda n: [n.NEG(n.variable((3,))), n.ABS(n.x(3))][1])


def test_merge_duplicates_follows_chains_and_compares_small_constants_by_value():
    def make(n):
        x = n.x(3)
        return n.SUB(n.EXP(n.MUL(x, 2.0)), n.EXP(n.MUL(x, 2.0)))

    module = assert_fires(merge_duplicates, make, "MUL EXP SUB")
    assert [origin.index for origin in module.main.operations[0].origins] == [0, 2]


def twice(n, first, second, dtype=np.float32):
    x = n.x(3, dtype=dtype)
    return n.ADD(first(x), second(x))


@cases(
    constants=lambda n: twice(n, lambda x: n.MUL(x, 2.0), lambda x: n.MUL(x, 3.0)),
    options=lambda n: twice(n, n.LEAKY_RELU, lambda x: n.LEAKY_RELU(x, alpha=0.5)),
    quantisation=lambda n: twice(n, n.RELU, lambda x: n.RELU(x, quantization=FINE), np.int8),
    two_outputs=lambda n: (n.ABS(x := n.x(3)), n.ABS(x)),
    state=lambda n: twice(n, *[functools.partial(n.MUL, n.variable((3,)))] * 2),
)
def test_merge_duplicates_declines(make):
    assert_declines(merge_duplicates, make)
