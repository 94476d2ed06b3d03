import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.runtime.batching import pieces
from interp.runtime.planner import Planner
from tests.conformance.harness import random_array
from tests.conformance.layers import add_input, add_layer

SIZES = [3, 9, 5, 7, 100, 11, 6, 13, 0, 70]


def classifier(arithmetic, middle=lambda builder, x: x):
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (None, 6, 6, 3), arithmetic)
    padded = builder.op("PAD", x, [[0, 0], [1, 0], [0, 1], [0, 2]])
    y = middle(builder, add_layer(builder, rng, "CONV_2D", padded, (40, 3, 3, 5), arithmetic))
    means = builder.op("MEAN", y, [1, 2])
    scores = add_layer(builder, rng, "FULLY_CONNECTED", means, (6, 40), arithmetic)
    return write_tflite(builder.module(scores, builder.op("TANH", means)))


def planned_batches(content, monkeypatch):
    """Run many batch sizes, and check each against a model that has seen no other."""
    model, rng = interp.load(content), np.random.default_rng(1)
    inputs = [random_array(rng, (size, 6, 6, 3), model.inputs[0].dtype) for size in SIZES]
    expected = [interp.load(content).run(x) for x in inputs]
    planned, plan = [], Planner._plan
    monkeypatch.setattr(Planner, "_plan", lambda *a: planned.append(a[1][0][0]) or plan(*a))
    np.testing.assert_equal([model.run(x) for x in inputs], expected)
    return set(planned)


def test_hundreds_of_shapes_stay_planned(monkeypatch):
    builder = interp.Builder()
    model = interp.load(builder.module(builder.op("ABS", builder.input("x", (1, None), "f4"))))
    inputs = [np.full((1, length), -1, np.float32) for length in range(1, 300)]
    for x in inputs:
        model.run(x)
    monkeypatch.delattr(Planner, "_plan")
    assert all((y == 1).all() for x in inputs for y in model.run(x).values())


def test_pieces_cover_a_batch():
    found = [(size, list(starts)) for size, starts in pieces(110)]
    assert found == [(48, [0, 48]), (6, [96, 102]), (1, [108, 109])]


@pytest.mark.parametrize("arithmetic", ["float32", "int8", "hybrid"])
def test_changing_sizes_reuse_programs_and_change_no_bit(arithmetic, monkeypatch):
    assert planned_batches(classifier(arithmetic), monkeypatch) == {*SIZES[:3], 0, 1, 6, 48}


@pytest.mark.parametrize(
    "mixing",
    [
        lambda b, x: b.op("REVERSE_V2", x, [0]),
        lambda b, x: b.op("CUMSUM", x, 0),
        lambda b, x: b.op("SUB", x, b.op("SUM", x, [0], keep_dims=True)),
        lambda b, x: b.op("ADD", x, b.op("CAST", b.op("SUM", b.op("SHAPE", x), [0]), dtype="f4")),
    ],
)
def test_a_model_that_mixes_its_samples_is_planned_for_each_size(mixing, monkeypatch):
    assert planned_batches(classifier("float32", mixing), monkeypatch) >= set(SIZES)
