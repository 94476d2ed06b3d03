"""Sound models on the worst values: between guard pages, both backends refuse or both agree."""

import os

import numpy as np

import interp
from interp.formats import write_tflite
from tests.conformance.harness import TESTED_TARGETS, assert_same, random_inputs
from tests.safety.corpus import corpus
from tests.safety.guards import guarding
from tests.safety.isolation import assert_each_ends_well
from tests.safety.random_graphs import random_sample
from tests.safety.seeds import seeds

SEEDS = seeds("INTERP_HOSTILE", 20)
LIMITS = interp.Limits(memory_bytes=32 << 20, work=10**8, timeout=1)


def spoilt(array, rng):
    """A copy with a few elements replaced. Integers go to the edges of sizes and of their type."""
    array = np.array(array)
    if array.dtype.kind in "iu":
        low, high = np.iinfo(array.dtype).min, np.iinfo(array.dtype).max
        near = [-1, 0, *array.shape, int(array.max(initial=0)) + 1, rng.integers(-70, 70)]
        worst = [n for n in (*near, low, low + 1, high, 2**30, 2**32, 2**62) if low <= n <= high]
    elif array.dtype.kind == "f":
        worst = [np.nan, np.inf, -np.inf, np.finfo(array.dtype).max, np.finfo(array.dtype).min]
    else:
        return array
    for position in rng.integers(max(array.size, 1), size=min(array.size, rng.choice([1, 1, 9]))):
        array.flat[position] = worst[rng.integers(len(worst))]
    return array


def answer(model, feed):
    model.reset()
    try:
        return list(model.run(*feed).values())
    except interp.Error:
        return None


def compare(content, feed, rng):
    """Floats that overflow or are NaN may spread differently, so they only have to run."""
    os.environ["INTERP_TARGET"] = str(rng.choice(TESTED_TARGETS))  # in a child process
    reference = interp.load(content, "reference", optimize=False, limits=LIMITS)
    native = interp.load(content, threads=int(rng.integers(1, 3)), limits=LIMITS)
    outcome = "ran"
    for position in list(range(len(feed))) * 6:
        hostile = [*feed[:position], spoilt(feed[position], rng), *feed[position + 1 :]]
        with guarding():
            got = answer(native, hostile)
        expected = answer(reference, hostile)
        if hostile[position].dtype.kind != "f":
            assert (got is None) == (expected is None), "only one backend refuses"
            for pair in zip(got or (), expected or ()):
                assert_same(*pair, tolerance=1e-3)
        outcome = outcome if got else "refused some"
    return outcome


def test_random_graphs():
    def attempt(seed):
        rng = np.random.default_rng(seed)
        module = random_sample(rng).module
        return compare(write_tflite(module), random_inputs(rng, module), rng)

    assert assert_each_ends_well(attempt, SEEDS)["ran"]


def test_conformance_models():
    models = corpus()

    def attempt(case):
        name, seed = case
        return compare(*models[name], np.random.default_rng(seed))

    names = list(models)
    outcomes = assert_each_ends_well(attempt, [(names[s % len(names)], s) for s in SEEDS])
    assert outcomes["ran"]
