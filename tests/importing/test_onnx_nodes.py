"""The node tests that the `onnx` package generates: each passes, or is refused at load."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import interp

# This one misses ONNX's tolerance in 2 of 192 elements, as ONNX Runtime does. Its expected
# values are computed in float16, and are further from float64's than ours are.
KNOWN_MISS = "test_attention_4d_causal_fp16"
BFLOAT16_TOLERANCE = 2**-6  # as in ONNX's own runner


def as_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return numpy_helper.to_array(value) if is_proto else np.asarray(value)


def check(case, model):
    for inputs, outputs in case.data_sets:
        results = model.run(*map(as_array, inputs)).values()
        for found, expected in zip(results, map(as_array, outputs), strict=True):
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype), case.name
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(found, expected, case.name)
                continue
            rtol = BFLOAT16_TOLERANCE if expected.dtype.name == "bfloat16" else case.rtol
            np.testing.assert_allclose(
                found.astype(float), expected.astype(float), rtol, case.atol, err_msg=case.name
            )


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        found = collect_testcases(None)
    return {case.name: case for case in found if "_expanded" not in case.name}


@pytest.mark.xfail(raises=AssertionError, reason="two float16 steps off")
def test_the_known_miss(cases):
    case = cases[KNOWN_MISS]
    check(case, interp.load(case.model.SerializeToString(), "reference"))


@pytest.mark.parametrize("backend", ["reference", pytest.param("native", marks=pytest.mark.heavy)])
def test_each_passes_or_is_refused(cases, backend):
    refused = []
    for case in (case for name, case in cases.items() if name != KNOWN_MISS):
        try:
            model = interp.load(case.model.SerializeToString(), backend)
        except interp.UnsupportedError:
            refused.append(case.name)
        else:
            check(case, model)
    assert len(cases) - len(refused) >= 1100
    assert not [name for name in refused if name.startswith(("test_batchn", "test_instancen"))]
