import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from interp.passes.rules import transposes
from tests.passes.nets import FINE, assert_declines, assert_fires, cases, kinds, rewritten

TO_FIRST, TO_LAST = (0, 3, 1, 2), (0, 2, 3, 1)


def channels_first(n, dtype=np.float32, batch=None):
    """Of shape (batch, 6, 4, 5)."""
    return n.TRANSPOSE(n.x(batch, 4, 5, 6, dtype=dtype), TO_FIRST)


def last(n, x):
    return n.TRANSPOSE(x, TO_LAST)


def test_merge_transposes():
    rule = transposes.merge_transposes
    assert_fires(rule, lambda n: n.TRANSPOSE(channels_first(n), (3, -2, 1, 0)), "TRANSPOSE")
    assert_fires(rule, lambda n: n.ABS(last(n, channels_first(n))), "ABS")


def test_merge_transposes_declines_a_change_of_scale():
    assert_declines(
        transposes.merge_transposes,
        lambda n: n.RELU(n.TRANSPOSE(channels_first(n, np.int8), TO_LAST, quantization=FINE)),
    )


def test_transpose_to_reshape():
    rule = transposes.transpose_to_reshape
    assert_fires(rule, lambda n: n.TRANSPOSE(n.x(None, 1, 1, 5), TO_FIRST), "RESHAPE")


@cases(
    moves_elements=channels_first,
    unit_placeholder=lambda n: n.TRANSPOSE(n.x(None, 3), (1, 0)),
    two_dynamic_axes=lambda n: n.TRANSPOSE(n.x(None, 1, None), (1, 0, 2)),
)
def test_transpose_to_reshape_declines(make):
    assert_declines(transposes.transpose_to_reshape, make)


def test_transpose_before_padding():
    rule, amounts = transposes.transpose_before_padding, [[0, 1], [2, 0]]
    assert_fires(rule, lambda n: n.TRANSPOSE(n.PAD(n.x(3, 4), amounts), (1, 0)), "TRANSPOSE PAD")
    assert_declines(
        rule,
        lambda n: n.TRANSPOSE(n.PAD(n.x(3, 4, dtype=np.int8), amounts), (1, 0), quantization=FINE),
    )


PADDING = [[0, 0], [0, 1], [2, 0], [1, 3]]


@cases(
    swish=lambda n: last(n, n.MUL(x := channels_first(n), n.LOGISTIC(x))),
    residual=lambda n: last(n, n.ADD(channels_first(n), channels_first(n))),
    low_rank_constant=lambda n: last(n, n.SUB(n.random(6, 1, 1), channels_first(n))),
    integers=lambda n: last(n, n.ADD(x := channels_first(n, np.int8), x, quantization=FINE)),
    pad=lambda n: last(n, n.PAD(channels_first(n), PADDING)),
    padv2=lambda n: last(n, n.PADV2(channels_first(n), PADDING, 7.0)),
    mirror_pad=lambda n: last(n, n.MIRROR_PAD(channels_first(n), PADDING)),
    slice=lambda n: last(n, n.SLICE(channels_first(n), [0, 1, 2, 0], [-1, 3, 2, 4])),
    tile=lambda n: last(n, n.TILE(channels_first(n), [1, 2, 1, 3])),
    reverse=lambda n: last(n, n.REVERSE_V2(channels_first(n), [1])),
    concatenation=lambda n: last(n, n.CONCATENATION(channels_first(n), channels_first(n), axis=-3)),
    split=lambda n: [last(n, y) for y in n.multi_op("SPLIT", 2, 1, channels_first(n))],
    split_v=lambda n: [last(n, y) for y in n.multi_op("SPLIT_V", 2, channels_first(n), [2, 4], 1)],
    unpack=lambda n: n.TRANSPOSE(n.multi_op("UNPACK", 4, channels_first(n), axis=2)[1], (0, 2, 1)),
    pack=lambda n: n.TRANSPOSE(n.PACK(x := channels_first(n), x, axis=-1), (0, 2, 3, 1, 4)),
    mean=lambda n: n.MEAN(channels_first(n, np.int8), [2, -1], quantization=FINE),
    kept_sum=lambda n: last(n, n.SUM(channels_first(n), [3], keep_dims=True)),
    arg_max=lambda n: n.ARG_MAX(channels_first(n), 1, dtype=np.int32, output_type=np.dtype("i4")),
    reshape=lambda n: n.TRANSPOSE(n.RESHAPE(channels_first(n), [-1, 2, 3, 20]), (0, 3, 1, 2)),
    softmax=lambda n: n.TRANSPOSE(
        n.SOFTMAX(n.TRANSPOSE(n.x(2, 3, 4), (1, 0, 2)), beta=1.0), (1, 0, 2)
    ),
    resize=lambda n: n.TRANSPOSE(
        n.RESIZE_BILINEAR(n.TRANSPOSE(n.x(1, 3, 4, 2), (0, 2, 1, 3)), [5, 7]), (0, 2, 1, 3)
    ),
    strided_slice=lambda n: n.TRANSPOSE(
        n.STRIDED_SLICE(
            channels_first(n),
            *([0, 1, 2, 4], [0, 0, 3, 0], [1, 2, 1, -1]),
            begin_mask=1,
            end_mask=3,
            shrink_axis_mask=4,
        ),
        (0, 2, 1),
    ),
)
def test_sink_transposes_cancels_them_through(make):
    assert "TRANSPOSE" not in kinds(assert_fires(transposes.sink_transposes, make))


def test_sink_transposes_keeps_an_exposed_inner_value():
    def make(n):
        inner = n.ABS(channels_first(n))
        return last(n, n.EXP(inner)), inner

    assert_fires(transposes.sink_transposes, make, "ABS TRANSPOSE EXP")


@cases(
    nothing_to_cancel=lambda n: n.ABS(channels_first(n)),
    more_to_move=lambda n: n.PAD(channels_first(n), PADDING),
    other_operands_cost_more=lambda n: last(
        n, n.ADD_N(channels_first(n), *(n.x(None, 6, 4, 5) for _ in range(2)))
    ),
    softmax_over_a_moved_axis=lambda n: last(n, n.SOFTMAX(channels_first(n), beta=1.0)),
    resize_over_moved_axes=lambda n: last(n, n.RESIZE_BILINEAR(channels_first(n), [2, 2])),
    reshape_that_joins_swapped_axes=lambda n: n.TRANSPOSE(
        n.RESHAPE(channels_first(n), [-1, 24, 5]), (0, 2, 1)
    ),
    ellipsis=lambda n: last(
        n, n.STRIDED_SLICE(channels_first(n), [0, 1], [0, 3], [1, 1], ellipsis_mask=1)
    ),
    short_index=lambda n: last(n, n.STRIDED_SLICE(channels_first(n, batch=2), [0], [1], [1])),
    broadcast_to_a_higher_rank=lambda n: n.TRANSPOSE(
        n.ADD(n.TRANSPOSE(n.x(3, 4), (1, 0)), n.x(2, 4, 3)), (0, 2, 1)
    ),
)
def test_sink_transposes_declines(make):
    assert_declines(transposes.sink_transposes, make)


def random_step(n, rng, pool):
    x = pool[rng.integers(max(len(pool) - 3, 0), len(pool))]
    axis, signature = int(rng.integers(x.rank)), list(x.shape_signature)
    twins = [
        other for other in pool if (other.shape, other.dynamic_axes) == (x.shape, x.dynamic_axes)
    ]
    twin = twins[rng.integers(len(twins))]
    following = signature[axis : axis + 2]
    joined = [*signature[:axis], max(int(np.prod(following)), -1), *signature[axis + 2 :]]
    steps = [
        *[lambda: n.TRANSPOSE(x, rng.permutation(x.rank).astype(np.int32))] * 5,
        lambda: n.TANH(x),
        lambda: n.SUB(x, twin),
        lambda: n.MUL(x, n.random(*[max(size, 1) for size in signature[axis:]])),
        lambda: n.ADD(x, n.REDUCE_MAX(x, [axis], keep_dims=True)),
        lambda: n.SUM(x, [axis], keep_dims=x.rank == 1),
        lambda: n.CONCATENATION(x, twin, axis=axis),
        lambda: n.PAD(x, [[int(size > 0) * int(rng.integers(2)), 0] for size in signature]),
        lambda: n.EXPAND_DIMS(x, axis) if x.rank < 5 else n.NEG(x),
        lambda: n.RESHAPE(x, joined),
    ]
    return steps[rng.integers(len(steps))]()


@settings(max_examples=4 * settings.default.max_examples)
@given(st.integers(0, 2**32))
def test_any_graph_of_layout_operators_keeps_its_meaning(seed):
    def make(n):
        rng = np.random.default_rng(seed)
        pool = [n.x(rng.choice([None, 1, 2]), *rng.integers(1, 5, 3).tolist())]
        for _ in range(10):
            pool.append(random_step(n, rng, pool))
        return [pool[-1], pool[rng.integers(1, 10)]]

    _, report = rewritten(make)
    assert not [refusal for result in report.passes for refusal in result.refusals]
