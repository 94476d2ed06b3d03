import numpy as np
import pytest

import interp
from tests.runtime.small_models import (
    affine,
    difference,
    floats,
    identity,
    quantized_identity,
    running_total,
)


def run(module, *inputs, **named):
    return next(iter(interp.load(module).run(*inputs, **named).values()))


@pytest.mark.parametrize(
    "x",
    [
        floats([0, 1, 2, 3]),
        floats([0, 1, 2, 3]).astype(">f4"),
        floats([3, 2, 1, 0])[:, ::-1],
        floats([0, 1, 2, 3]).astype(np.float64),
        floats([0, 1, 2, 3]).astype(np.float16),
        floats(0, 1, 2, 3),
        [[0.0, 1.0, 2.0, 3.0]],
        np.frombuffer(b"\0" + floats(0, 1, 2, 3).tobytes(), np.float32, offset=1),
    ],
)
def test_any_float_array_is_taken_as_its_values(x):
    model = interp.load(affine())
    for _ in range(2):
        np.testing.assert_array_equal(model.run(x)["y"], floats([1, 3, 5, 7]), strict=True)


@pytest.mark.parametrize("arrange", [np.asarray, np.asfortranarray, lambda x: x.astype(">f4")])
def test_large_inputs_are_neither_changed_nor_kept(arrange):
    model = interp.load(affine((200, 200)))
    x = arrange(np.arange(40000, dtype=np.float32).reshape(200, 200))
    first, second = model.run(x)["y"], model.run(-x)["y"]
    np.testing.assert_array_equal(first, 2 * x + 1)
    np.testing.assert_array_equal(second, 1 - 2 * x)


def test_floats_are_quantised_with_ties_away_from_zero():
    got = run(quantized_identity(), floats([0.25, -0.25, 1000, -np.inf]))
    np.testing.assert_array_equal(got, np.array([[0, -2, 127, -128]], np.int8), strict=True)


def test_outputs_are_dequantised_on_request():
    model = interp.load(quantized_identity(), dequantize=True)
    got = model.run(np.array([[-1, 0, 127, -128]], np.int8))["x"]
    np.testing.assert_array_equal(got, floats([0, 0.5, 64, -63.5]), strict=True)


def test_integers_are_cast_where_they_fit():
    got = run(identity((2,), np.int32), [1, -(2**31)])
    np.testing.assert_array_equal(got, np.array([1, -(2**31)], np.int32), strict=True)


def test_text_is_encoded():
    assert run(identity((2,), object), ["é", b"\xff\0"]).tolist() == ["é".encode(), b"\xff\0"]


def test_inputs_may_be_named():
    assert run(difference(), b=floats([1, 2]), a=floats([5, 5])).tolist() == [[4, 3]]
    assert run(difference(), floats([5, 5]), b=floats([1, 2])).tolist() == [[4, 3]]


def test_a_batch_runs_sample_by_sample():
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    np.testing.assert_array_equal(run(affine(), x), 2 * x + 1)


def test_a_dynamic_axis_takes_any_size():
    model = interp.load(affine((None, 4)))
    for batch in (3, 1, 0, 70):
        x = np.arange(batch * 4, dtype=np.float32).reshape(batch, 4)
        np.testing.assert_array_equal(model.run(x)["y"], 2 * x + 1, strict=True)


@pytest.mark.parametrize(
    ("module", "inputs", "named", "message"),
    [
        (
            affine,
            [np.zeros((1, 4), np.uint8)],
            {},
            r"expected float32\[1, 4\], found uint8.*convert",
        ),
        (quantized_identity, [np.zeros((1, 4), np.uint8)], {}, "pass the stored int8 values"),
        (quantized_identity, [floats([0, 0, np.nan, 0])], {}, "NaN"),
        (lambda: identity((1,), np.int32), [[2**31]], {}, "do not fit int32"),
        (lambda: identity((1,), np.int32), [[1.0]], {}, "convert it to int32"),
        (lambda: identity((1,), object), [[1]], {}, "str or bytes"),
        (affine, [floats([0, 1, 2])], {}, r"found shape \(1, 3\)"),
        (quantized_identity, [floats([0, 1, 2])], {}, r"expected int8\[1, 4\], found shape \(1, 3"),
        (affine, [[[0.0], [1.0, 2.0]]], {}, "not an array"),
        (lambda: affine((1, 5, 6, 3)), [np.zeros((1, 3, 5, 6))], {}, "channels last"),
        (running_total, [np.zeros((3, 2))], {}, "has state"),
        (difference, [np.zeros((3, 2)), np.zeros((2, 2))], {}, "a batch of 3"),
        (difference, [floats([1, 2])], {}, "missing input.*'b'"),
        (difference, [floats([1, 2])], {"a": floats([1, 2])}, "twice"),
        (difference, [], {"c": floats([1, 2])}, r"no input 'c'.*\['a', 'b'\]"),
        (affine, [floats([1, 2])] * 2, {}, "found 2"),
    ],
)
def test_other_inputs_are_refused_with_the_cause(module, inputs, named, message):
    with pytest.raises(interp.InputError, match=message):
        run(module(), *inputs, **named)
