"""Reductions, normalisations and resizes of tensors large enough for chunks, bands and threads."""

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.runtime.code import CODE
from tests.codegen.test_graphs import calls_of, load_with_cache_of
from tests.conformance.harness import assert_same, random_array, random_inputs
from tests.conformance.layers import add_input

LAYERS = {
    "MEAN": [[1, 2]],
    "REDUCE_MAX": [[1, 2]],
    "REDUCE_MIN": [[0, 2]],
    "ARG_MAX": [3],
    "ARG_MIN": [1],
    "INSTANCE_NORM": [],
    "GROUP_NORM": [],
    "LAYER_NORM": [],
    "BATCH_NORM": [],
    "L2_NORMALIZATION": [],
    "LOG_SOFTMAX": [],
}


@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize("channels", [3, 40])
def test_bands_and_threads_change_no_bit(kind, channels):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (2, 37, 50, channels), "float32")
    # The pixels are one more than a whole number of chunks.
    large = builder.op("RESIZE_NEAREST_NEIGHBOR", x, [99, 331])
    module = builder.module(builder.op(kind, large, *LAYERS[kind]))
    content, feed = write_tflite(module), random_inputs(rng, module)
    [expected] = interp.load(content, backend="reference").run(*feed).values()
    [whole] = load_with_cache_of(content, 1 << 30, threads=1).run(*feed).values()
    assert_same(whole, expected)
    for threads in (1, 3):
        model = load_with_cache_of(content, 1 << 16, threads)
        np.testing.assert_array_equal(*model.run(*feed).values(), whole)
        assert {each.backend for each in model.summary().operations} == {"native"}


def test_the_statistics_of_one_image_are_shared_out():
    builder = interp.Builder()
    y = builder.op("INSTANCE_NORM", builder.input("x", (1, 256, 256, 8)))
    first, second, *_ = calls_of(interp.load(builder.module(y), threads=2))
    assert first.launch is second.launch


def test_an_enlarged_image_is_never_whole_before_its_classes_are_picked():
    builder = interp.Builder()
    scores = builder.op("RESIZE_BILINEAR", builder.input("x", (1, 9, 9, 21)), [257, 257])
    model = interp.load(builder.module(builder.op("ARG_MAX", scores, 3)), threads=1)
    assert model.summary().arena_bytes < scores.nbytes / 4


@pytest.mark.parametrize("kind", ["MEAN", "ARG_MAX", "INSTANCE_NORM", "GROUP_NORM", "LAYER_NORM"])
def test_another_batch_size_compiles_nothing(kind):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = builder.op("RESIZE_BILINEAR", builder.input("x", (None, 3, 2, 5)), [6, 4])
    model = interp.load(builder.module(builder.op(kind, x, *LAYERS[kind])))
    model.run(random_array(rng, (1, 3, 2, 5), np.float32))
    compiled = CODE.compiled
    for size in (2, 3, 500):
        [got] = model.run(random_array(rng, (size, 3, 2, 5), np.float32)).values()
        assert (len(got), CODE.compiled) == (size, compiled)
