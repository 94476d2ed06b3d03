import numpy as np
import pytest

from interp.passes.rules import arithmetic
from tests.passes.nets import assert_declines, assert_fires, cases, kinds, rewritten


@pytest.mark.parametrize(("exponent", "kind"), [(2.0, "SQUARE"), (0.5, "SQRT"), (-0.5, "RSQRT")])
def test_name_power(exponent, kind):
    assert_fires(arithmetic.name_power, lambda n: n.POW(n.ABS(n.x(5)), exponent), f"ABS {kind}")


@cases(cube=lambda n: n.POW(n.x(5), 3.0), adds_an_axis=lambda n: n.POW(n.x(5), [[2.0]]))
def test_name_power_declines(make):
    assert_declines(arithmetic.name_power, make)


@cases(
    product=lambda n: n.MUL(n.SUM(n.x(None, 3, 7), [1, -1], keep_dims=True), 1 / 21),
    quotient=lambda n: n.DIV(n.SUM(n.x(2, 7), [1]), 7.0),
)
def test_sum_to_mean(make):
    assert_fires(arithmetic.sum_to_mean, make, "MEAN")


@cases(
    unbiased=lambda n: n.DIV(n.SUM(n.x(2, 7), [1]), 6.0),
    placeholder=lambda n: n.DIV(n.SUM(n.x(None, 7), [0, 1]), 7.0),
    adds_an_axis=lambda n: n.DIV(n.SUM(n.x(7), [0]), [7.0]),
)
def test_sum_to_mean_declines(make):
    assert_declines(arithmetic.sum_to_mean, make)


@cases(
    zeros=lambda n: n.ADD(np.zeros(3, np.float32), n.x(2, 3)),
    one=lambda n: n.DIV(n.x(2, 3), 1.0),
)
def test_drop_neutral(make):
    assert_fires(arithmetic.drop_neutral, lambda n: n.ABS(make(n)), "ABS")


def test_drop_neutral_keeps_the_axes_that_a_mask_of_zeros_adds():
    mask = np.zeros((1, 1, 3), np.float32)
    assert_fires(arithmetic.drop_neutral, lambda n: n.ADD(n.x(2, 3), mask), "RESHAPE")


@cases(
    adds_an_axis_to_a_dynamic_shape=lambda n: n.MUL(n.x(None), [[1.0]]),
    broadcasts=lambda n: n.MUL(n.x(2, 1), [1.0, 1.0]),
    has_an_activation=lambda n: n.ADD(n.x(3), 0.0, activation="RELU"),
    from_zero=lambda n: n.SUB(0.0, n.x(3)),
    not_all=lambda n: n.MUL(n.x(2), [1.0, 2.0]),
)
def test_drop_neutral_declines(make):
    assert_declines(arithmetic.drop_neutral, lambda n: n.NEG(make(n)))


def test_merge_scales():
    assert_fires(
        arithmetic.merge_scales,
        lambda n: n.MUL(n.MUL(n.x(2, 3), n.random(3)), 3.0, activation="RELU"),
        "MUL",
    )


@cases(
    overflow=lambda n: n.MUL(n.MUL(n.MUL(n.x(1), n.x(1)), 1e30), 1e30),
    underflow=lambda n: n.MUL(n.MUL(n.x(3), 1e-30), 1e-30),
    larger_constant=lambda n: n.MUL(n.MUL(n.x(2, 3), n.random(3)), n.random(2, 1)),
    activation_between=lambda n: n.MUL(n.MUL(n.x(3), 2.0, activation="RELU6"), 3.0),
)
def test_merge_scales_declines(make):
    assert_declines(arithmetic.merge_scales, make)


def test_merge_shifts():
    assert_fires(arithmetic.merge_shifts, lambda n: n.ADD(n.ADD(n.x(3), 0.5), n.random(3)), "ADD")
    assert_declines(arithmetic.merge_shifts, lambda n: n.ADD(n.ADD(n.x(3), -1000.0), 0.001))


def affine_twice(n, shift):
    return n.ADD(n.MUL(n.ADD(n.MUL(n.x(2, 3), 0.5), shift), n.random(3)), 0.25)


def test_merge_affine():
    assert_fires(arithmetic.merge_affine, lambda n: affine_twice(n, 1.0))
    assert kinds(rewritten(lambda n: affine_twice(n, 1.0))[0]) == ["MUL", "ADD"]
    assert_declines(arithmetic.merge_affine, lambda n: affine_twice(n, -1000.0))
