"""Operators that reach generated code through the tracer."""

import numpy as np
import pytest

import interp
from interp import Builder, Quantization
from interp.ir import Tensor
from tests.conformance.declared import declared, single
from tests.conformance.harness import (
    assert_conforms,
    assert_gives,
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
