"""No damaged model may raise anything but `interp.Error`. INTERP_MUTANTS sets the run's length."""

import os
import random

import pytest

import interp
from interp.formats import write_tflite
from tests.formats.mutants import byte_mutant, field_mutant
from tests.formats.records import model_files
from tests.ir.samples import chain, everything

COUNT = int(os.environ.get("INTERP_MUTANTS", 250))
MAX_FILE_SIZE = 20_000


def count_refusals(originals, mutate):
    refusals = 0
    for seed in range(COUNT):
        rng = random.Random(seed)
        mutant = mutate(rng.choice(originals), rng)
        try:
            interp.load(mutant, backend="reference")
        except interp.Error:
            refusals += 1
        except Exception as error:
            error.add_note(f"the mutant's seed is {seed}")
            raise
    return refusals


@pytest.mark.parametrize("mutate", [byte_mutant, field_mutant])
def test_mutants_of_our_own_files(mutate):
    assert count_refusals([write_tflite(everything()), write_tflite(chain())], mutate) > 0


@pytest.mark.parametrize("mutate", [byte_mutant, field_mutant])
def test_mutants_of_outside_models(mutate, models):
    paths = [path for path in model_files(models) if path.stat().st_size < MAX_FILE_SIZE]
    assert 0 < count_refusals([path.read_bytes() for path in paths], mutate) < COUNT
