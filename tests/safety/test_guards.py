import os
import signal
from pathlib import Path

import numpy as np
import pytest

import interp
from interp.runtime import native
from tests.conformance.harness import TESTED_TARGETS
from tests.safety.guards import guarding
from tests.safety.isolation import try_each
from tests.safety.samples import dense_chain, feed_for

FOLDERS = os.environ.get("INTERP_GUARDED_MODELS", "").split()


@pytest.mark.parametrize("shift", [-1, 1])
def test_a_pointer_that_is_one_byte_off_is_caught(shift, monkeypatch):
    argument_words = native.argument_words

    def shifted(call, placement):
        words = argument_words(call, placement)
        first = next(n for n, a in enumerate(call.arguments) if isinstance(a, native.At))
        words[4 + first + 1] += shift
        return words

    def attempt(_):
        with guarding():
            interp.load(dense_chain(1, width=16)).run(np.ones((1, 16), np.float32))

    assert try_each(attempt, ["sound"])[1] == []
    monkeypatch.setattr(native, "argument_words", shifted)
    assert try_each(attempt, ["shifted"])[1] == [f"shifted: exit {-signal.SIGSEGV}"]


def assert_stays_in_bounds(path, threads):
    """Guards and poison change no bit of the answer."""
    plain, guarded = (interp.load(path, threads=threads) for _ in range(2))
    feed = feed_for(plain, seed=0)
    expected = plain.run(*feed)
    with guarding():
        np.testing.assert_equal(guarded.run(*feed), expected)


@pytest.mark.parametrize("target", TESTED_TARGETS)
@pytest.mark.parametrize("name", ["mlperf_kws_int8", "mlperf_resnet8_f32"])
def test_real_models(name, target, models, monkeypatch):
    monkeypatch.setenv("INTERP_TARGET", target)
    assert_stays_in_bounds(models / "real" / f"{name}.tflite", threads=2)


@pytest.mark.parametrize("target", TESTED_TARGETS)
@pytest.mark.parametrize(
    "path", [path for folder in FOLDERS for path in sorted(Path(folder).glob("*.tflite"))], ids=str
)
def test_whole_folders(path, target, monkeypatch):
    monkeypatch.setenv("INTERP_TARGET", target)
    assert_stays_in_bounds(path, threads=1 + len(path.name) % 3)
