"""A damaged model runs, between guard pages, or raises `interp.Error`. It does nothing else."""

import contextlib
import functools
import random

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from tests.formats.mutants import byte_mutant, field_mutant
from tests.formats.records import model_files
from tests.safety.guards import guarding
from tests.safety.isolation import try_each
from tests.safety.random_graphs import random_sample
from tests.safety.samples import feed_for
from tests.safety.seeds import seeds

SEEDS = seeds("INTERP_MUTANTS", 100)
# Within the default limits, a sound model may take minutes and more memory than the cap.
LIMITS = interp.Limits(memory_bytes=128 << 20, unpacked_bytes=128 << 20, work=10**10)


def run_twice(model, seed):
    runners = [
        model,
        *(r for r in map(model.signature, model.signatures) if r.graph != model.graph),
    ]
    feeds = [feed_for(runner, seed) for runner in runners]
    return [runner.run(*feed) for runner, feed in zip(runners, feeds) for _ in range(2)]


@functools.lru_cache(1)
def keep_code_loaded(content):
    """So that a mutant compiles only the kernels in which it differs."""
    with contextlib.suppress(interp.Error):
        session = interp.load(content, threads=1).session()
        session.prepare()
        return session


def load_and_run(content, seed):
    """Returns how far it got."""
    stage = "refused at load"
    try:
        settings = {"optimize": seed % 4 > 0, "limits": LIMITS, "timeout": 2}
        model = interp.load(content, "native" if seed % 3 else "reference", 1, **settings)
        stage = "refused at run"
        with guarding():
            run_twice(model, seed)
    except interp.Error as error:
        assert "out of memory" not in str(error), "a limit should have come first"
        return stage
    return "ran"


def mutant_of(content, seed):
    rng = random.Random(seed)
    return rng.choice([byte_mutant, field_mutant])(content, rng)


def assert_survives(originals):
    """Small files get more of the seeds, since they have as much to damage and take less time."""
    weights = [1 / (len(content) + 30_000) for content in originals.values()]
    cases = sorted((*random.Random(~s).choices(list(originals), weights), s) for s in SEEDS)

    def attempt(case):
        name, seed = case
        keep_code_loaded(originals[name])
        return load_and_run(mutant_of(originals[name], seed), seed)

    outcomes, faults = try_each(attempt, cases)
    print(dict(outcomes))
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert outcomes["ran"] and outcomes["refused at load"]


def test_mutants_of_random_graphs():
    numbers = SEEDS[::25]
    modules = {n: random_sample(np.random.default_rng(n)).module for n in numbers}
    assert_survives({number: write_tflite(module) for number, module in modules.items()})


def test_mutants_of_outside_models(models):
    assert_survives({path.name: path.read_bytes() for path in model_files(models)})
