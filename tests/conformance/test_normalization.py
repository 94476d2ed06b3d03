"""LiteRT has none of these operators, so the oracle is the definition in float64."""

import numpy as np
import pytest

import cker
from interp.formats import write_circle
from interp.ops.builder import Builder
from tests.conformance.harness import assert_gives, assert_same
from tests.conformance.single import EDGE_SIZES, fed, gives, random_shape, refused, seeded, zeros

ACTIVATIONS = {
    "NONE": lambda y: y,
    "RELU": lambda y: y.clip(0),
    "RELU6": lambda y: y.clip(0, 6),
    "RELU_N1_TO_1": lambda y: y.clip(-1, 1),
    "TANH": np.tanh,
}


def normal(rng, shape, mean=0.0):
    return np.asarray(rng.normal(mean, 1, shape), np.float32)


def defined(x, axes, gamma=1, beta=0, epsilon=1e-5, activation="NONE"):
    wide = x.astype(np.float64)
    y = (wide - wide.mean(axes, keepdims=True)) / np.sqrt(wide.var(axes, keepdims=True) + epsilon)
    return ACTIVATIONS[activation](y * gamma + beta).astype(np.float32)


def random_image(rng):
    shape = (rng.integers(1, 3), *rng.integers(1, 12, 2), rng.choice(EDGE_SIZES))
    return normal(rng, shape, rng.choice([0, 1000]))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@seeded
def test_instance_norm(activation, rng):
    x = random_image(rng)
    gamma, beta = 4 * normal(rng, x.shape[3]), normal(rng, rng.choice([1, x.shape[3]]))
    expected = defined(x, (1, 2), gamma, beta, 2**-7, activation)
    options = {"epsilon": 2**-7, "fused_activation_function": activation}
    gives(expected, "INSTANCE_NORM", fed(x), gamma, beta, **options)


@seeded
def test_instance_norm_with_a_style_for_each_sample(rng):
    x = random_image(rng)
    gamma, beta = normal(rng, (2, len(x), 1, 1, x.shape[3]))
    gives(defined(x, (1, 2), gamma, beta), "INSTANCE_NORM", fed(x), fed(gamma), fed(beta))


@seeded
def test_instance_norm_of_rank_3_is_channels_first(rng):
    x = normal(rng, random_shape(rng, 3))
    gamma, beta = normal(rng, (2, x.shape[1]))
    gives(defined(x, 2, gamma[:, None], beta[:, None]), "INSTANCE_NORM", fed(x), gamma, beta)


@pytest.mark.parametrize("shape", [(1, 150, 150, 3), (2, 70, 70, 32), (1, 300, 300, 1)])
def test_a_large_mean_does_not_swamp_the_spread(shape):
    rng = np.random.default_rng(0)
    x = normal(rng, shape, 30_000)
    gives(defined(x, (1, 2)), "INSTANCE_NORM", fed(x))
    gives(defined(x, (1, 2, 3)), "LAYER_NORM", fed(x), axis=1)
    gives(np.zeros_like(x), "INSTANCE_NORM", fed(np.full_like(x, 100.1)))


def test_an_outlier_in_the_first_pixel_does_no_harm():
    x = normal(np.random.default_rng(0), (1, 200, 200, 16), 0.3)
    x[0, 0, 0] = 3000
    gives(defined(x, (1, 2)), "INSTANCE_NORM", fed(x))


def test_nan_stays_within_its_channel():
    x = normal(np.random.default_rng(0), (2, 5, 5, 3))
    x[1, 2, 3, 1] = np.nan
    expected = defined(x, (1, 2), activation="RELU")
    gives(expected, "INSTANCE_NORM", fed(x), fused_activation_function="RELU")


@pytest.mark.parametrize("axis", [-1, 1, 0])
@seeded
def test_layer_norm(axis, rng):
    x = normal(rng, random_shape(rng, 3), rng.choice([0, 1000]))
    gamma, beta = normal(rng, x.shape[axis:]), normal(rng, x.shape[-1])
    axes = tuple(range(3))[axis:]
    gives(defined(x, axes, gamma, beta), "LAYER_NORM", fed(x), gamma, beta, axis=axis)
    gives(defined(x, axes, 1, beta), "LAYER_NORM", fed(x), None, beta, axis=axis)


@pytest.mark.parametrize(("groups", "members"), [(1, 5), (3, 1), (4, 6), (2, 16)])
def test_group_norm(groups, members):
    rng = np.random.default_rng(0)
    grouped = normal(rng, (2, 5, 7, groups, members), 1000)
    gamma, beta = normal(rng, (2, groups, members))
    expected = defined(grouped, (1, 2, 4), gamma, beta).reshape(2, 5, 7, -1)
    x, parameters = grouped.reshape(expected.shape), (gamma.ravel(), beta.ravel())
    gives(expected, "GROUP_NORM", fed(x), *parameters, groups=groups)
    expected, x = (array.transpose(0, 3, 1, 2) for array in (expected, x))
    gives(expected, "GROUP_NORM", fed(x), *parameters, groups=groups, axis=1)


@seeded
def test_rms_norm(rng):
    x = normal(rng, random_shape(rng), 1)
    gamma = normal(rng, x.shape[-1])
    expected = x / np.sqrt(np.square(x).mean(-1, keepdims=True) + 0.25) * gamma
    gives(expected, "RMS_NORM", fed(x), gamma, epsilon=0.25)


@pytest.mark.parametrize(("kind", "axes"), [("INSTANCE_NORM", (1, 2)), ("LAYER_NORM", 3)])
@pytest.mark.parametrize("channels", [3, 20])
def test_dynamic_sizes_and_following_steps(kind, axes, channels):
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (None, None, None, channels))
    module = builder.module(builder.op("RELU", builder.op("ADD", builder.op(kind, x), x)))
    feeds = [[normal(rng, (*outer, channels))] for outer in [(1, 1, 1), (2, 9, 31), (3, 2, 2)]]
    expected = [[(defined(x, axes) + x).clip(0)] for [x] in feeds]
    assert_gives(write_circle(module), feeds, expected)


@pytest.mark.parametrize("kind", ["INSTANCE_NORM", "GROUP_NORM", "LAYER_NORM", "BATCH_NORM"])
@pytest.mark.parametrize("shape", [(0, 2, 2, 3), (1, 0, 2, 3), (1, 2, 2, 0)])
def test_empty_tensors(kind, shape):
    gives(np.zeros(shape, np.float32), kind, zeros(*shape))


def test_the_kernel_on_its_own():
    rng = np.random.default_rng(0)
    x, (gamma, beta) = normal(rng, (2, 4, 5, 3), 1000), normal(rng, (2, 3))
    out = np.empty_like(x)
    assert cker.instance_norm(x, gamma, beta, epsilon=0.1, clamp=(0, 6), out=out) is out
    assert_same(out, defined(x, (1, 2), gamma, beta, 0.1, "RELU6"))


def test_refusals():
    image = zeros(2, 4, 4, 6)
    refused("rank 3 or 4", "INSTANCE_NORM", zeros(2, 3))
    refused("expected float32", "INSTANCE_NORM", zeros(1, 2, 2, 3, dtype=np.int8))
    refused(r"gamma .* shape \(6,\)", "INSTANCE_NORM", image, zeros(4))
    refused("beta .* broadcasts to", "INSTANCE_NORM", image, None, zeros(2, 4, 1, 6))
    refused("gamma .* float32", "RMS_NORM", image, zeros(6, dtype=np.int32))
    refused("SIGN_BIT", "INSTANCE_NORM", image, fused_activation_function="SIGN_BIT")
    refused("option epsilon", "LAYER_NORM", image, epsilon=-1.0)
    refused("an integer for axis", "LAYER_NORM", image, axis="last")
    refused("axis 4 is out of range", "LAYER_NORM", image, axis=4)
    refused("4 equal groups", "GROUP_NORM", image, groups=4)
    refused("0 equal groups", "GROUP_NORM", image, groups=0)
    refused("not on axis 2", "GROUP_NORM", image, axis=2)
