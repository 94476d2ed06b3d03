import math

import numpy as np

from interp.passes.rules import folding
from tests.passes.nets import UNIT_STRIDES, assert_declines, assert_fires, cases, kinds

WINDOW = {"padding": "SAME", **UNIT_STRIDES}


def image(n, dtype=np.float32):
    return n.x(1, 3, 3, 3, dtype=dtype)


every_layer = cases(
    convolution=lambda n: n.conv(image(n)),
    depthwise=lambda n: n.DEPTHWISE_CONV_2D(image(n), n.random(1, 3, 3, 3), n.random(3), **WINDOW),
    transposed=lambda n: n.TRANSPOSE_CONV([1, 3, 3, 3], n.random(3, 3, 3, 3), image(n), **WINDOW),
    dense=lambda n: n.FULLY_CONNECTED(n.x(None, 3), n.random(3, 3), None),
)


@every_layer
def test_fold_shift_into_layer(make):
    def shifted(n):
        return n.SUB(n.ADD(n.random(3), make(n)), 0.5, activation="RELU")

    assert len(kinds(assert_fires(folding.fold_shift_into_layer, shifted))) == 1


def test_a_hybrid_layer_takes_a_shift_but_no_scale():
    def make(kind):
        return lambda n: n.op(kind, n.conv(image(n), weights=np.int8), n.random(3))

    assert_fires(folding.fold_shift_into_layer, make("ADD"), "CONV_2D")
    assert_declines(folding.fold_scale_into_layer, make("MUL"))


@every_layer
def test_fold_scale_into_layer(make):
    def scaled(n):
        return n.DIV(n.MUL(n.random(1, 3), make(n)), 3.0, activation="RELU")

    assert len(kinds(assert_fires(folding.fold_scale_into_layer, scaled))) == 1


@cases(
    along_the_width=lambda n, kind: n.op(kind, n.conv(image(n)), n.random(3, 1)),
    adds_channels=lambda n, kind: n.op(kind, n.conv(image(n), channels=1), n.random(3)),
    activation_between=lambda n, kind: n.op(kind, n.conv(image(n), activation="RELU"), 2.0),
    read_elsewhere=lambda n, kind: (y := n.conv(image(n)), n.op(kind, y, 2.0)),
    not_finite=lambda n, kind: n.op(kind, n.conv(image(n)), math.inf),
    integers=lambda n, kind: n.op(
        kind, n.conv(image(n, np.int8), weights=np.int8), n.random(3, dtype=np.int8)
    ),
)
def test_neither_folds(make):
    assert_declines(folding.fold_shift_into_layer, lambda n: make(n, "ADD"))
    assert_declines(folding.fold_scale_into_layer, lambda n: make(n, "MUL"))


def dense(n, weights, bias):
    return n.FULLY_CONNECTED(n.x(2, 1), weights, [bias])


@cases(
    computed_weights=lambda n: n.MUL(dense(n, n.x(1, 1), 0.0), 2.0),
    large_bias=lambda n: n.MUL(dense(n, [[1.0]], -1000.0), 0.7),
    overflow=lambda n: n.MUL(dense(n, [[1e30]], 0.0), 1e30),
    underflow=lambda n: n.MUL(dense(n, [[1e-20]], 0.0), 1e-20),
    division_by_zero=lambda n: n.DIV(dense(n, [[1.0]], 0.0), 0.0),
    divisor=lambda n: n.DIV(2.0, dense(n, [[1.0]], 0.0)),
)
def test_fold_scale_into_layer_declines(make):
    assert_declines(folding.fold_scale_into_layer, make)


def batch_norm(n, x, mean=0.5, **options):
    statistics = np.full(3, mean, np.float32), np.float32([0.5, 0.0, 2.0])
    return n.BATCH_NORM(x, *statistics, n.random(3), n.random(3), epsilon=0.01, **options)


@every_layer
def test_fold_batch_norm_into_layer(make):
    module = assert_fires(folding.fold_batch_norm_into_layer, lambda n: batch_norm(n, make(n)))
    assert len(kinds(module)) == 1


@cases(
    large_mean=lambda n: batch_norm(n, n.conv(image(n)), mean=1000),
    other_axis=lambda n: batch_norm(n, n.conv(image(n)), axis=1),
    training=lambda n: batch_norm(n, n.conv(image(n)), training=True),
    batch_statistics=lambda n: n.BATCH_NORM(n.conv(image(n))),
    writes_state=lambda n: n.BATCH_NORM(
        n.conv(image(n)), n.random(3), np.ones(3, np.float32), None, None, n.variable((3,))
    ),
)
def test_fold_batch_norm_into_layer_declines(make):
    assert_declines(folding.fold_batch_norm_into_layer, make)
