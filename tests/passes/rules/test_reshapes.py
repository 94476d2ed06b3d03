import numpy as np

from interp.passes.rules import reshapes
from tests.passes.nets import FINE, assert_declines, assert_fires, cases
from tests.passes.rules.test_cleanup import size_of


@cases(
    static=lambda n: n.ABS(n.RESHAPE(n.x(2, 3), [2, 3])),
    dynamic=lambda n: n.ABS(n.RESHAPE(n.x(None, 3), [-1, 3])),
)
def test_drop_idle_reshape(make):
    assert_fires(reshapes.drop_idle_reshape, make, "ABS")


@cases(
    other_shape=lambda n: n.ABS(n.RESHAPE(n.x(2, 3), [3, 2])),
    equal_placeholders=lambda n: n.ABS(n.RESHAPE(n.x(None, 1), [1, -1])),
    two_dynamic_axes=lambda n: n.ABS(n.RESHAPE(n.x(None, None), n.SHAPE(n.x(None, None)))),
    rescaled=lambda n: n.RELU(n.RESHAPE(n.x(3, dtype=np.int8), [3], quantization=FINE)),
)
def test_drop_idle_reshape_declines(make):
    assert_declines(reshapes.drop_idle_reshape, make)


@cases(
    reshapes=lambda n: n.RESHAPE(n.RESHAPE(n.x(2, 6), [3, 4]), [12]),
    dynamic=lambda n: n.EXPAND_DIMS(n.SQUEEZE(n.x(None, 1, 3), squeeze_dims=(1,)), 0),
    to_a_scalar=lambda n: n.SQUEEZE(n.RESHAPE(n.x(1), [1, 1])),
)
def test_merge_reshapes(make):
    assert_fires(reshapes.merge_reshapes, make, "RESHAPE")


def test_merge_reshapes_declines_two_dynamic_axes():
    assert_declines(
        reshapes.merge_reshapes, lambda n: n.EXPAND_DIMS(n.EXPAND_DIMS(n.x(None, None), 0), 0)
    )


def test_fix_reshape_target():
    def make(n):
        x = n.x(None, 2, 3)
        return n.RESHAPE(x, n.PACK(size_of(n, x, 0), 6, values_count=2))

    assert_fires(reshapes.fix_reshape_target, make, "RESHAPE")


def test_fix_reshape_target_declines_two_dynamic_axes():
    assert_declines(
        reshapes.fix_reshape_target,
        lambda n: n.RESHAPE(n.x(None, 1, None), n.SHAPE(n.x(None, None))),
    )


def dense_after(n, x, shape, keep_num_dims=False, **options):
    flat, weights = n.RESHAPE(x, shape, **options), n.random(4, 6, dtype=x.dtype.type)
    return n.FULLY_CONNECTED(flat, weights, None, keep_num_dims=keep_num_dims)


def test_drop_flatten():
    assert_fires(
        reshapes.drop_flatten, lambda n: dense_after(n, n.x(None, 2, 3), [-1, 6]), "FULLY_CONNECTED"
    )


@cases(
    keeps_dimensions=lambda n: dense_after(n, n.x(2, 2, 3), [2, 1, 6], keep_num_dims=True),
    rescaled=lambda n: dense_after(n, n.x(2, 3, dtype=np.int8), [1, 6], quantization=FINE),
)
def test_drop_flatten_declines(make):
    assert_declines(reshapes.drop_flatten, make)


def rows(n, shape=(6, 4)):
    return n.RESHAPE(n.ABS(n.x(2, 3, 4)), shape)


def test_sink_reshape():
    module = assert_fires(
        reshapes.sink_reshape,
        lambda n: n.TANH(n.SUB(rows(n), n.random(1, 4))),
        "ABS SUB TANH RESHAPE",
    )
    for operation in module.main.operations[1:]:
        assert [origin.kind for origin in operation.origins] == [operation.kind]


@cases(
    other_channels=lambda n: n.TANH(rows(n, (4, 6))),
    constant_for_each_row=lambda n: n.ADD(rows(n), n.random(6, 1)),
    no_producer=lambda n: n.TANH(n.RESHAPE(n.x(2, 3, 4), (6, 4))),
    two_dynamic_axes=lambda n: n.TANH(n.EXPAND_DIMS(n.ABS(n.x(None, None, 2)), 0)),
)
def test_sink_reshape_declines(make):
    assert_declines(reshapes.sink_reshape, make)
