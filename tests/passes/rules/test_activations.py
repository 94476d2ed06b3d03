import math

import numpy as np
import pytest

from interp.passes.rules import activations
from tests.passes.nets import FINE, assert_declines, assert_fires, cases


def on_wide_input(make):
    """`make` gets values up to 8, which reach every bound."""
    return lambda n: make(n, n.ADD_N(*[n.x(4, 16)] * 4))


@cases(
    relu6=lambda n, x: n.DIV(n.MUL(x, n.RELU6(n.ADD(x, 3.0))), 6.0),
    fused=lambda n, x: n.MUL(n.MUL(n.ADD(x, 3.0, activation="RELU6"), x), 1 / 6),
    minimum=lambda n, x: n.MUL(x, n.DIV(n.MINIMUM(n.RELU(n.ADD(3.0, x)), 6.0), 6.0)),
    scaled_input=lambda n, x: n.MUL(n.MUL(x, 1 / 6), n.RELU6(n.ADD(x, 3.0))),
)
def test_recover_hard_swish(make):
    assert_fires(activations.recover_hard_swish, on_wide_input(make), "ADD_N HARD_SWISH")


@cases(
    other_shift=lambda n, x: n.DIV(n.MUL(x, n.RELU6(n.ADD(x, 2.0))), 6.0),
    rough_sixth=lambda n, x: n.MUL(n.MUL(x, n.RELU6(n.ADD(x, 3.0))), 0.1667),
    gates_another=lambda n, x: n.DIV(n.MUL(n.x(16), n.RELU6(n.ADD(x, 3.0))), 6.0),
    adds_an_axis=lambda n, x: n.DIV(n.MUL(x, n.RELU6(n.ADD(x, [[[3.0]]]))), 6.0),
)
def test_recover_hard_swish_declines(make):
    assert_declines(activations.recover_hard_swish, on_wide_input(make))


def gelu_gate(n, x, cube, coefficient=0.044715):
    argument = n.MUL(n.ADD(x, n.MUL(cube, coefficient)), math.sqrt(2 / math.pi))
    return n.ADD(n.TANH(argument), 1.0)


@cases(
    power=lambda n, x: n.MUL(n.MUL(0.5, x), gelu_gate(n, x, n.POW(x, 3.0))),
    products=lambda n, x: n.MUL(x, n.MUL(0.5, gelu_gate(n, x, n.MUL(n.MUL(x, x), x)))),
    factored=lambda n, x: n.MUL(
        n.MUL(x, 0.5),
        n.ADD(n.TANH(n.MUL(n.MUL(x, 0.7978845608), n.ADD(n.MUL(n.MUL(x, 0.044715), x), 1.0))), 1.0),
    ),
)
def test_recover_gelu(make):
    assert_fires(activations.recover_gelu, on_wide_input(make), "ADD_N GELU")


def test_recover_gelu_declines_another_coefficient():
    def make(n, x):
        return n.MUL(n.MUL(0.5, x), gelu_gate(n, x, n.POW(x, 3.0), 0.045))

    assert_declines(activations.recover_gelu, on_wide_input(make))


@cases(
    plain=lambda n, x: n.MUL(n.LOGISTIC(x), x),
    beta=lambda n, x: n.MUL(x, n.LOGISTIC(n.MUL(1.702, x))),
    exponential=lambda n, x: n.DIV(x, n.ADD(1.0, n.EXP(n.NEG(x)))),
)
def test_recover_swish(make):
    assert_fires(activations.recover_swish, on_wide_input(make), "ADD_N SWISH")


@cases(
    gates_another=lambda n: n.MUL(n.x(3), n.LOGISTIC(n.x(3))),
    infinite_beta=lambda n: n.MUL(x := n.x(3), n.LOGISTIC(n.MUL(x, math.inf))),
    integers=lambda n: n.MUL(x := n.x(3, dtype=np.int8), n.LOGISTIC(x)),
)
def test_recover_swish_declines(make):
    assert_declines(activations.recover_swish, make)


@cases(prelu=lambda n, x: n.PRELU(x, [-2.0]), maximum=lambda n, x: n.MAXIMUM(n.MUL(x, 0.2), x))
def test_recover_leaky_relu(make):
    assert_fires(activations.recover_leaky_relu, on_wide_input(make), "ADD_N LEAKY_RELU")


@cases(
    many_slopes=lambda n, x: n.PRELU(x, n.random(16)),
    steep=lambda n, x: n.MAXIMUM(n.MUL(x, 2.0), x),
)
def test_recover_leaky_relu_declines(make):
    assert_declines(activations.recover_leaky_relu, on_wide_input(make))


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda n, x: n.MAXIMUM(x, 0.0), "RELU"),
        (lambda n, x: n.MINIMUM(n.MAXIMUM(x, 0.0), 6.0), "RELU6"),
        (lambda n, x: n.MAXIMUM(n.MINIMUM(x, 1.0), -1.0), "RELU_N1_TO_1"),
    ],
)
def test_recover_relu(make, kind):
    assert_fires(activations.recover_relu, on_wide_input(make), f"ADD_N {kind}")


def test_recover_relu_declines_other_bounds():
    assert_declines(activations.recover_relu, lambda n: n.MINIMUM(n.MAXIMUM(n.x(9), 0.5), 6.0))


def test_fuse_activation():
    assert_fires(activations.fuse_activation, lambda n: n.RELU6(n.conv(n.x(1, 4, 4, 2))), "CONV_2D")


@cases(
    has_one=lambda n: n.RELU(n.ADD(n.x(9), n.x(9), activation="RELU_N1_TO_1")),
    read_elsewhere=lambda n: (y := n.ADD(n.x(9), n.x(9)), n.RELU(y)),
    integers=lambda n: n.RELU(n.ADD(*[n.x(9, dtype=np.int8)] * 2), quantization=FINE),
)
def test_fuse_activation_declines(make):
    assert_declines(activations.fuse_activation, make)
