"""Operators that reach generated code through the tracer, or through formulas of their own."""

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.ir import Tensor
from tests.conformance.declared import declared, single
from tests.conformance.harness import (
    assert_conforms,
    assert_gives,
    every_backend,
    is_native,
    random_inputs,
)
from tests.conformance.test_detection import detector

EVERY_INT16 = np.arange(1 << 16).astype(np.int16)


def unary(kind, x, quantization=None, output=None):
    builder = Builder()
    given = builder.input("x", x.shape, x.dtype, quantization)
    module = builder.module(builder.op(kind, given, quantization=output))
    assert is_native(module)
    return module


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH", "EXP", "GELU", "SOFTMAX"])
def test_every_int16(kind):
    x = np.random.default_rng(0).permutation(EVERY_INT16).reshape(-1, 32)
    assert_conforms(unary(kind, x, Quantization.of(2e-4), Quantization.of(2**-15)), [x])


@pytest.mark.parametrize("kind", ["SIN", "COS"])
def test_angles_of_any_size(kind):
    x = np.random.default_rng(0).integers(0, 2**32, 9999, np.uint32).view(np.float32)
    x[:9] = [0, -0.0, np.inf, np.nan, *(np.pi / 2 * np.arange(1, 6))]
    with np.errstate(invalid="ignore"):
        expected = getattr(np, kind.lower())(x.astype(np.float64))
    for name, model in every_backend(unary(kind, x)):
        np.testing.assert_allclose(*model.run(x).values(), expected, 3e-7, 1e-44, err_msg=name)


@pytest.mark.parametrize("kind", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
def test_division_by_a_constant(kind):
    x = np.int32([[-(2**31), -(2**31) + 1, -49, -7, -1, 0, 6, 49, 2**31 - 2, 2**31 - 1]]).T
    divisors = np.int32([1, 2, 7, 49, 2**31 - 1])
    module = single(kind, [declared(x.shape, np.int32), divisors], [declared((), np.int32)])
    assert is_native(module)
    wide = x.astype(np.int64)
    results = {"DIV": np.sign(x) * (abs(wide) // divisors), "FLOOR_DIV": x // divisors}
    assert_gives(module, [[x]], [[results.get(kind, x % divisors).astype(np.int32)]])


@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
@pytest.mark.parametrize("count", [1, 13, 300])
def test_detections(dtype, count):
    rng = np.random.default_rng(0)
    limits = {"max_detections": 40, "nms_score_threshold": 0.5, "nms_iou_threshold": 0.25}
    module = detector(rng, dtype, count, **limits)
    assert is_native(module)
    feeds = [random_inputs(rng, module) for _ in range(5)]
    reference = interp.load(module, backend="reference")
    assert_gives(module, feeds, [list(reference.run(*feed).values()) for feed in feeds], 0)


@pytest.mark.parametrize("index", [-1, 3])
def test_an_id_beyond_a_quantised_table(index):
    table = Tensor.constant("", np.ones((3, 8), np.int8), Quantization.of([1, 2, 3]))
    module = single("EMBEDDING_LOOKUP", [declared((1,), np.int32), table], [declared(())])
    assert is_native(module)
    with pytest.raises(interp.ExecutionError, match="out of range"):
        interp.load(module).run(np.int32([index]))
