"""Functions of numbers in generated code, at the values where they are hardest to get right."""

import numpy as np
import pytest

from interp import Quantization
from interp.ir.dtypes import dtype_named
from tests.conformance.harness import assert_gives, every_backend, is_native
from tests.conformance.single import build, conforms, fails_to_run, fed

SPECIAL = np.float32([0, 1e-45, 1e-38, 0.5, 1, 2, 3, 7.5, 2**24, 3e38, np.inf])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL, [np.float32("nan")]])


def any_floats(seed, count=5000):
    return np.random.default_rng(seed).integers(0, 2**32, count, np.uint32).view(np.float32)


def pairs_of_floats():
    near = np.random.default_rng(2).uniform(-9, 9, (2, 5000)).astype(np.float32)
    special = [grid.ravel() for grid in np.meshgrid(SPECIAL, SPECIAL)]
    return [np.concatenate([special[i], near[i], any_floats(i)]) for i in (0, 1)]


def assert_follows(function, tolerance, kind, *operands):
    """The definition is in float64. The signs of zeros count too."""
    module, feed = build(kind, *map(fed, operands))
    assert is_native(module)
    with np.errstate(all="ignore"):
        wide = (x.astype(np.result_type(x, np.float64)) for x in operands)
        expected = function(*wide).astype(np.float32)
    is_number = ~np.isnan(expected)
    for name, model in every_backend(module):
        [got] = model.run(*feed).values()
        np.testing.assert_allclose(got, expected, tolerance, 3e-45, err_msg=name)
        assert (np.signbit(got) == np.signbit(expected))[is_number].all(), name


@pytest.mark.parametrize(("kind", "function"), {"SIN": np.sin, "COS": np.cos}.items())
def test_angles_of_any_size(kind, function):
    quarter_turns = (np.pi / 2 * np.arange(0, 700_000, 37)).astype(np.float32)
    assert_follows(function, 3e-7, kind, np.concatenate([SPECIAL, quarter_turns, any_floats(0)]))


@pytest.mark.parametrize(
    ("kind", "function", "tolerance"),
    [("POW", np.power, 2e-7), ("ATAN2", np.arctan2, 5e-7), ("FLOOR_MOD", np.remainder, 0)],
)
def test_any_two_floats(kind, function, tolerance):
    assert_follows(function, tolerance, kind, *pairs_of_floats())


@pytest.mark.parametrize(
    ("kind", "function"), {"REAL": np.real, "IMAG": np.imag, "COMPLEX_ABS": np.abs}.items()
)
def test_parts_of_complex_numbers(kind, function):
    numbers = np.stack(pairs_of_floats(), axis=1)[: len(SPECIAL) ** 2 + 5000]
    assert_follows(function, 3e-7, kind, numbers.view(np.complex64)[:, 0])


@pytest.mark.parametrize("other", [(37,), ()])
def test_products_of_complex_numbers(other):
    rng = np.random.default_rng(0)
    x, y = (fed(rng.normal(size=(*shape, 2)) @ [1, 1j], "c8") for shape in ((3, 37), other))
    assert is_native(build("MUL", x, y)[0])
    conforms("MUL", x, y)


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    ("kind", "dtype"),
    [("DIV", "i4"), *((k, d) for k in ("FLOOR_DIV", "FLOOR_MOD") for d in ("i1", "i4", "i8"))],
)
def test_division_of_extreme_integers(kind, dtype, is_constant):
    lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    divisors = np.array([lowest, lowest + 1, -49, -7, -1, 1, 6, 49, highest - 1, highest], dtype)
    x = np.insert(divisors, 0, 0)[:, None]
    with np.errstate(over="ignore"):
        truncated = (x - np.fmod(x, divisors)) // divisors
        expected = {"DIV": truncated, "FLOOR_DIV": x // divisors, "FLOOR_MOD": x % divisors}
    module, feed = build(kind, fed(x), divisors if is_constant else fed(divisors))
    assert is_native(module)
    assert_gives(module, [feed], [[expected[kind]]])


@pytest.mark.parametrize(("size", "position"), [(1, 0), (3, 2), (131, 0), (131, 130)])
def test_one_zero_among_the_divisors(size, position):
    divisors = np.int32(np.arange(size) != position)
    fails_to_run("division by zero", "DIV", fed(divisors), fed(divisors))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("kind", ["ADD", "SUB", "MUL"])
def test_a_scale_does_not_move_the_activation_of_wide_integers(kind, dtype):
    x, y = (fed(np.arange(-9, 9) * sign, dtype, Quantization.of(0.25, 3)) for sign in (2, 1))
    conforms(kind, x, y, fused_activation_function="RELU6")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_narrow_floats_round_as_numpy_does(dtype):
    ties = (any_floats(1).view(np.uint32) & 0xFFFF9000).view(np.float32)
    x, dtype = np.concatenate([SPECIAL, ties, any_floats(0)]), dtype_named(dtype)
    with np.errstate(all="ignore"):
        narrow = x.astype(dtype)
        pairs = (x, narrow), (narrow, narrow.astype(np.float32))
        for given, expected in pairs:
            module, feed = build("CAST", fed(given), dtype=expected.dtype)
            assert is_native(module)
            assert_gives(module, [feed], [[expected]], tolerance=0)
