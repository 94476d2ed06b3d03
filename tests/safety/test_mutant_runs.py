"""A damaged model runs, between guard pages, or raises `interp.Error`. It does nothing else."""

import contextlib
import functools
import itertools
import random

import numpy as np

import interp
from interp.formats import write_tflite
from tests.formats.mutants import byte_mutant, field_mutant
from tests.formats.records import model_files
from tests.safety.corpus import corpus
from tests.safety.isolation import assert_each_ends_well
from tests.safety.random_graphs import random_sample
from tests.safety.seeds import seeds
from tests.safety.trial import load_and_run

SEEDS = seeds("INTERP_MUTANTS", 100)


@functools.lru_cache(1)
def keep_code_loaded(content):
    """So that a mutant compiles only the kernels in which it differs."""
    with contextlib.suppress(interp.Error):
        session = interp.load(content, threads=1).session()
        session.prepare()
        return session


def mutant_of(content, seed):
    rng = random.Random(seed)
    return rng.choice([byte_mutant, field_mutant])(content, rng)


def assert_survives(originals):
    """Small files get more of the seeds, since they have as much to damage and take less time."""
    weights = [(len(content) + 30_000) ** -0.5 for content in originals.values()]
    names, totals = list(originals), list(itertools.accumulate(weights))
    cases = sorted((*random.Random(~s).choices(names, cum_weights=totals), s) for s in SEEDS)

    def attempt(case):
        name, seed = case
        keep_code_loaded(originals[name])
        return load_and_run(mutant_of(originals[name], seed), seed)

    outcomes = assert_each_ends_well(attempt, cases)
    assert outcomes["ran"] and outcomes["refused at load"]


def test_mutants_of_random_graphs():
    numbers = SEEDS[::25]
    modules = {n: random_sample(np.random.default_rng(n)).module for n in numbers}
    assert_survives({number: write_tflite(module) for number, module in modules.items()})


def test_mutants_of_outside_models(models):
    assert_survives({path.name: path.read_bytes() for path in model_files(models)})


def test_mutants_of_conformance_models():
    assert_survives({name: content for name, (content, _) in corpus().items()})
