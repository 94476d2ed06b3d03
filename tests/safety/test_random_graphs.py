"""However a random graph is run, it agrees with the reference backend without passes."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest

import interp
from interp.codegen import schedule
from interp.formats import write_tflite
from interp.ir.text import format_module
from tests.conformance.harness import TESTED_TARGETS, random_array
from tests.safety.guards import guarding
from tests.safety.random_graphs import random_sample
from tests.safety.seeds import seeds

# Of the largest value in the graph so far, since errors add up and differences cancel.
TOLERANCE = 2e-5


@pytest.fixture(autouse=True)
def _share_out_small_work(monkeypatch):
    monkeypatch.setattr(schedule, "_LEAST_CYCLES_FOR_A_PART", 50)
    monkeypatch.setattr(schedule, "_MOST_REPEATED_WORK", 1.0)


@pytest.fixture(autouse=True)
def _reverse_the_parts(monkeypatch):
    """On a busy machine one thread does them all in order, which would hide any that overlap."""
    phases = schedule.Scheduler.phases
    monkeypatch.setattr(
        schedule.Scheduler, "phases", lambda *given: [parts[::-1] for parts in phases(*given)]
    )


def feeds_for(sample, rng):
    """For each of its sets of shapes, and then for some of them again."""
    again = [sample.shapes[n] for n in rng.integers(len(sample.shapes), size=len(sample.shapes))]
    dtypes = [tensor.dtype for tensor in sample.module.main.inputs]
    for shapes in sample.shapes + again[:3]:
        yield [random_array(rng, shape, dtype) for shape, dtype in zip(shapes, dtypes)]


def load_natively(content, rng, monkeypatch):
    """Models that differ only in their threads. A small cache makes small graphs pipeline."""
    monkeypatch.setenv("INTERP_TARGET", str(rng.choice(TESTED_TARGETS)))
    optimize, level2_bytes = rng.random() < 0.7, 1 << int(rng.choice([11, 13, 15, 17, 19]))
    if rng.random() < 0.4:  # the cache that holds Winograd's weights would hold any tensor too
        monkeypatch.setattr(schedule.Scheduler, "_is_large", lambda *_: True)
    models = [interp.load(content, threads=threads, optimize=optimize) for threads in (1, 2, 3)]
    for backend in (model._engine.backend for model in models):
        backend.target = replace(backend.target, level2_bytes=level2_bytes)
    return models


def assert_agree(got, expected, trace, where):
    floats = (array for array in trace.values() if array.dtype.kind == "f")
    margin = TOLERANCE * max((np.abs(array).max(initial=1) for array in floats), default=0)
    for name, wanted in expected.items():
        place = f"{where}: {name}"
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got[name], wanted, 0, margin, err_msg=place, strict=True)
        else:
            np.testing.assert_array_equal(got[name], wanted, place, strict=True)


def bits_of(outputs):
    return {name: hash(array.tobytes()) for name, array in outputs.items()}


@pytest.mark.parametrize("seed", seeds("INTERP_GRAPHS", 40))
def test_a_random_graph(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    sample = random_sample(rng)
    print(format_module(sample.module))
    content = write_tflite(sample.module)
    plain, passed = (interp.load(content, "reference", optimize=on) for on in (False, True))
    alone, *threaded = load_natively(content, rng, monkeypatch)
    # With guards, no memory is reused, so the arena's plan is tested only without them.
    with guarding() if seed % 2 else contextlib.nullcontext():
        for feed in feeds_for(sample, rng):
            print([array.shape for array in feed])
            trace, expected, got = plain.trace(*feed), plain.run(*feed), alone.run(*feed)
            assert_agree(passed.run(*feed), expected, trace, "passes")
            assert_agree(got, expected, trace, "native")
            for threads, model in enumerate(threaded, 2):
                assert bits_of(model.run(*feed)) == bits_of(got), f"{threads} threads"


def test_the_graphs_are_varied():
    modules = [random_sample(np.random.default_rng(seed)).module for seed in range(150)]
    assert len({op.kind for module in modules for op in module.main.operations}) >= 45
