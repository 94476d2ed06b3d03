import numpy as np
import pytest

from interp.passes.rules import normalization
from tests.passes.nets import assert_declines, assert_fires, cases, kinds, rewritten
from tests.passes.rules import spellings
from tests.passes.rules.spellings import EPSILON, SPELLINGS, affine, keras, mean, moments
from tests.passes.rules.test_transposes import channels_first, last

every_spelling = pytest.mark.parametrize("spell", SPELLINGS)


def assert_becomes(left, make):
    module, report = rewritten(make)
    assert kinds(module) == left.split()
    assert not [refusal for result in report.passes for refusal in result.refusals]
    return module


@every_spelling
@pytest.mark.parametrize(
    ("shape", "axes", "parameters", "left"),
    [
        ((None, 4, 5, 3), [1, 2], (3,), "INSTANCE_NORM"),
        ((1, 4, 5, 3), [0, 1, 2], (1, 1, 1, 3), "INSTANCE_NORM"),
        ((2, 3, 6), [2], (3, 1), "INSTANCE_NORM"),
        ((2, 3, 4, 5), [2, 3], (3, 1, 1), "RESHAPE INSTANCE_NORM RESHAPE"),
        ((None, 6, 3), [1], (3,), "RESHAPE INSTANCE_NORM RESHAPE"),
        ((None, 3, 6), [2], (6,), "LAYER_NORM"),
        ((2, 3, 6), [1, 2], (3, 6), "LAYER_NORM"),
        ((2, 3, 4, 5), [0, 2, 3], (3, 1, 1), "BATCH_NORM"),
        ((7, 3), [0], (3,), "BATCH_NORM"),
    ],
)
def test_every_spelling_becomes_one_operation(spell, shape, axes, parameters, left):
    assert_becomes(
        left, lambda n: spell(n, n.x(*shape), axes, n.random(*parameters), n.random(*parameters))
    )


@every_spelling
@pytest.mark.parametrize("batch", [1, None])
def test_the_transposes_around_an_instance_norm_cancel(spell, batch):
    def make(n):
        gamma, beta = (n.DEQUANTIZE(n.random(1, 6, 1, 1, dtype=np.float16)) for _ in range(2))
        return last(n, n.RELU(spell(n, channels_first(n, batch=batch), [2, 3], gamma, beta)))

    assert_becomes("INSTANCE_NORM", make)


@pytest.mark.parametrize(
    ("shape", "axes", "beta"), [((2, 4, 5, 3), [1, 2], (3,)), ((2, 3, 6), [2], (1, 3, 1))]
)
def test_the_forms_without_gamma(shape, axes, beta):
    assert_becomes("INSTANCE_NORM", lambda n: keras(n, n.x(*shape), axes, None, n.random(*beta)))


def test_parameters_computed_for_each_sample_and_dynamic_images():
    def make(n):
        return keras(n, n.x(None, None, None, 3), [1, 2], n.x(None, 1, 1, 3), n.x(None, 1, 1, 3))

    [operation] = assert_becomes("INSTANCE_NORM", make).main.operations
    assert [origin.index for origin in operation.origins] == list(range(10))


def torch_group_norm(n, x):
    """Of channels-first x with 6 channels, in 2 groups."""
    grouped = n.RESHAPE(x, [-1, 2, 3, 20])
    y = spellings.torch_sums(n, grouped, [2, 3], None, None)
    return affine(n, n.RESHAPE(y, [-1, 6, 4, 5]), n.random(6, 1, 1), n.random(6, 1, 1))


def keras_group_norm(n, x):
    y = keras(n, n.RESHAPE(x, [-1, 4, 5, 2, 3]), [1, 2, 4], n.random(2, 3), n.random(2, 3))
    return n.RESHAPE(y, [-1, 4, 5, 6])


@cases(
    channels_first=lambda n: torch_group_norm(n, n.x(None, 6, 4, 5)),
    between_transposes=lambda n: last(n, torch_group_norm(n, channels_first(n))),
    channels_last=lambda n: keras_group_norm(n, n.x(None, 4, 5, 6)),
)
def test_group_norm(make):
    assert_becomes("GROUP_NORM", make)


def plain(n, x, average, variance, epsilon=EPSILON):
    return n.MUL(n.SUB(x, average), n.RSQRT(n.ADD(variance, epsilon)))


def other_variance_axes(n, x):
    average = mean(n, x, [1, 2])
    return plain(n, x, average, mean(n, n.SQUARED_DIFFERENCE(x, average), [1]))


def misaligned_variance(n, x):
    average = mean(n, x, [3])
    return plain(n, x, average, n.MEAN(n.SQUARED_DIFFERENCE(x, average), [3]))


def variance_read_elsewhere(n, x):
    average, variance = moments(n, x, [1, 2])
    return plain(n, x, average, variance), variance


@cases(
    epsilon_outside=lambda n, x: spellings.epsilon_outside(n, x, [1, 2], n.random(3), n.random(3)),
    epsilon_outside_bare=lambda n, x: spellings.epsilon_outside(n, x, [1, 2], None, None),
    negative_epsilon=lambda n, x: plain(n, x, *moments(n, x, [1, 2]), epsilon=-1e-3),
    another_tensor=lambda n, x: plain(n, n.x(3, 3, 3, 3), *moments(n, x, [1, 2])),
    other_variance_axes=other_variance_axes,
    misaligned_variance=misaligned_variance,
    variance_read_elsewhere=variance_read_elsewhere,
    no_such_operation=lambda n, x: plain(n, x, *moments(n, x, [0, 2])),
    needs_two_dynamic_sizes=lambda n, _: plain(n, x := n.x(None, None, 3), *moments(n, x, [1])),
)
def test_a_look_alike_keeps_its_meaning(make):
    assert_declines(normalization.recover_normalization, lambda n: make(n, n.x(3, 3, 3, 3)))
    module, _ = rewritten(lambda n: make(n, n.x(3, 3, 3, 3)))
    assert not [kind for kind in kinds(module) if kind.endswith("_NORM")]


def rms(n, x, reduce, axis=-1, epsilon=EPSILON):
    return n.MUL(x, n.RSQRT(n.ADD(reduce(n.MUL(x, x), [axis], keep_dims=True), epsilon)))


@cases(mean=lambda n: rms(n, n.x(None, 5), n.MEAN), sum=lambda n: rms(n, n.x(2, 5), n.SUM))
def test_recover_rms_norm(make):
    assert_fires(normalization.recover_rms_norm, make, "RMS_NORM")
    assert_becomes("RMS_NORM", lambda n: n.MUL(make(n), n.random(5)))


@cases(
    other_axis=lambda n: rms(n, n.x(4, 5), n.MEAN, axis=0),
    dynamic_count=lambda n: rms(n, n.x(2, None), n.SUM),
    negative_epsilon=lambda n: rms(n, n.x(2, 5), n.SUM, epsilon=-1e-3),
)
def test_recover_rms_norm_declines(make):
    assert_declines(normalization.recover_rms_norm, make)


def l2(n, x, floor=1e-12, axis=-1):
    return n.MUL(x, n.RSQRT(n.MAXIMUM(n.SUM(n.SQUARE(x), [axis], keep_dims=True), floor)))


def test_recover_l2_normalization():
    rule = normalization.recover_l2_normalization
    assert_fires(rule, lambda n: l2(n, n.x(2, 5)), "L2_NORMALIZATION")
    assert_declines(rule, lambda n: l2(n, n.x(2, 5), floor=1e-6))
    assert_declines(rule, lambda n: l2(n, n.x(2, 5), axis=0))


def stored(n, mean, scale):
    return n.MUL(n.SUB(n.x(None, 3, 4), n.random(*mean)), n.random(*scale))


def test_recover_batch_norm():
    assert_fires(normalization.recover_batch_norm, lambda n: stored(n, (3, 1), ()), "BATCH_NORM")
    assert_becomes("BATCH_NORM", lambda n: affine(n, stored(n, (4,), (4,)), n.random(4), 0.5))


@cases(
    one_mean=lambda n: stored(n, (), (4,)),
    different_axes=lambda n: stored(n, (3, 1), (4,)),
    two_axes=lambda n: stored(n, (3, 4), (4,)),
)
def test_recover_batch_norm_declines(make):
    assert_declines(normalization.recover_batch_norm, make)
