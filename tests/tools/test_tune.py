import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.tools import tune as tuning
from tests.codegen.test_graphs import calls_of
from tests.conformance.harness import random_inputs
from tests.conformance.layers import add_input, add_layer


@pytest.fixture
def layer(tmp_path, monkeypatch):
    monkeypatch.setenv("INTERP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("INTERP_CACHE_MB", "10")
    monkeypatch.setattr(tuning, "_ROUNDS", 1)
    rng, builder = np.random.default_rng(0), interp.Builder()
    x = add_input(builder, rng, (1, 12, 12, 32), "float32")
    module = builder.module(add_layer(builder, rng, "CONV_2D", x, (64, 1, 1, 32), "float32"))
    return write_tflite(module), random_inputs(rng, module)


def test_later_loads_use_the_winner_and_give_the_same_bits(layer, monkeypatch):
    content, feed = layer
    before = interp.load(content, threads=1)
    expected, [call] = before.run(*feed), calls_of(before)
    monkeypatch.setattr(tuning, "_winner", lambda seconds: len(seconds) - 1)
    assert tuning.tune(before, *feed) == 1
    after = interp.load(content, threads=1)
    assert calls_of(after)[0].launch.kernel.tile != call.launch.kernel.tile
    np.testing.assert_equal(after.run(*feed), expected)


def test_a_gain_within_the_noise_does_not_count():
    assert [tuning._winner(seconds) for seconds in ([1, 0.99, 2], [1, 2, 0.8])] == [0, 2]


def test_the_reference_backend_is_refused(layer):
    with pytest.raises(interp.InputError, match="native"):
        tuning.tune(interp.load(layer[0], "reference"), *layer[1])
