import numpy as np
import pytest

import interp
from interp.formats import read_model, write_tflite
from interp.ir import Signature
from interp.tools.optimize import optimize_model
from tests.conformance.harness import assert_same, random_inputs, run_litert
from tests.passes.export.test_writing import assert_litert_agrees
from tests.passes.nets import UNIT_STRIDES, assert_equivalent, build, kinds
from tests.passes.rules.spellings import keras


def stylize(n):
    weights = n.DEQUANTIZE(n.random(3, 3, 3, 2, dtype=np.float16))
    y = n.CONV_2D(n.x(1, 5, 4, 2), weights, n.random(3), padding="SAME", **UNIT_STRIDES)
    y = keras(n, y, [1, 2], n.random(3), n.random(3))
    return n.SUB(n.MUL(y, n.LOGISTIC(y)), n.MEAN(y, [1, 2], keep_dims=True))


@pytest.mark.parametrize("settings", [{}, {"composites": True}, {"lower": True}])
def test_litert_runs_the_written_file(settings):
    module = build(stylize)
    content, _, own_operators = optimize_model(write_tflite(module), **settings)
    written = kinds(read_model(content))
    assert_litert_agrees(content, module)
    assert not own_operators
    assert ("STABLEHLO_COMPOSITE" in written) == ("composites" in settings)
    assert ("SUB" in written) == ("lower" not in settings)


@pytest.mark.parametrize("settings", [{}, {"composites": True}, {"circle": True}])
def test_we_read_back_one_normalization(settings):
    content = optimize_model(write_tflite(build(stylize)), **settings).content
    module = interp.load(content, backend="reference").module
    assert kinds(module) == ["CONV_2D", "INSTANCE_NORM", "SWISH", "MEAN", "SUB"]
    assert_equivalent(module, build(stylize))


def test_signatures_metadata_attachments_and_narrow_weights_are_kept():
    module = build(stylize)
    module.signatures = [Signature("paint", module.main, {"photo": 0}, {"picture": 0})]
    module.metadata, module.attachments = {"note": b"kept"}, {"labels.txt": b"a\nb"}
    content, report, _ = optimize_model(write_tflite(module), circle=True)
    written = read_model(content)
    [signature] = written.signatures
    assert (signature.key, signature.inputs, signature.outputs) == (
        "paint",
        {"photo": 0},
        {"picture": 0},
    )
    assert (written.metadata, written.attachments) == (module.metadata, module.attachments)
    assert kinds(written)[:3] == ["DEQUANTIZE", "CONV_2D", "INSTANCE_NORM"]
    assert report.rewrites["restore_narrow_weights"] == 1


def test_weights_that_a_rule_changed_are_not_narrowed():
    def make(n):
        weights = n.DEQUANTIZE(n.random(3, 2, dtype=np.float16))
        return n.MUL(n.FULLY_CONNECTED(n.x(1, 2), weights, None), 0.3)

    content = optimize_model(write_tflite(build(make))).content
    assert kinds(read_model(content)) == ["FULLY_CONNECTED"]


def test_every_instance_norm_of_a_style_network_is_recovered(models):
    module = interp.load(models / "real/magenta_style_transfer_fp16.tflite", "reference").module
    assert kinds(module).count("INSTANCE_NORM") == 13
    assert not {"MEAN", "RSQRT", "TRANSPOSE", "DEQUANTIZE"} & set(kinds(module))


@pytest.mark.parametrize("name", ["toy_transformer_kv_cache_f32", "rnnoise_gru_int8"])
def test_a_real_model_gives_the_same_in_litert(models, name):
    original = (models / f"real/{name}.tflite").read_bytes()
    feed = random_inputs(np.random.default_rng(0), read_model(original))
    feed = [array % 100 if array.dtype == np.int32 else array for array in feed]
    [results], [expected] = (run_litert(c, feed) for c in (optimize_model(original)[0], original))
    for got, wanted in zip(results, expected, strict=True):
        assert_same(got, wanted)
