"""A short run of the fuzzers' targets, which needs no atheris."""

import random

import pytest

from tests.formats.mutants import byte_mutant
from tests.safety.fuzz_targets import TARGETS, attempt


@pytest.mark.parametrize("name", TARGETS)
def test_damaged_input_raises_nothing_but_our_errors(name):
    rng, samples = random.Random(0), TARGETS[name].samples()
    TARGETS[name].read(samples[0])
    for _ in range(150):
        attempt(name, byte_mutant(rng.choice(samples), rng))
