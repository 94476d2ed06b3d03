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
from tests.safety.flow_moves import ALL_MOVES
from tests.safety.growth import random_module
from tests.safety.guards import guarding
from tests.safety.seeds import seeds

# Of the largest value in the graph so far, since errors add up and differences cancel.
TOLERANCE = 2e-5


@pytest.fixture(autouse=True)
def _share_out_small_work(monkeypatch):
    monkeypatch.setattr(schedule, "_LEAST_CYCLES_FOR_A_PART", 50)
    monkeypatch.setattr(schedule, "_MOST_REPEATED_WORK", 1.0)


def feeds_for(module, rng):
    """The declared shapes, and then other sizes on the dynamic axes, or else the same again."""
    inputs = module.main.inputs
    # A batch size that keeps changing is run in pieces.
    count = 4 if inputs[0].dynamic_axes == {0} and rng.random() < 0.3 else 1
    for growth in (0, *rng.permutation(range(1, 6))[:count]):
        yield [random_array(rng, grown_shape(tensor, growth), tensor.dtype) for tensor in inputs]


def grown_shape(tensor, growth):
    return [n + growth * (axis in tensor.dynamic_axes) for axis, n in enumerate(tensor.shape)]


def load_natively(content, rng, monkeypatch):
    monkeypatch.setenv("INTERP_TARGET", str(rng.choice(TESTED_TARGETS)))
    threads, optimize = int(rng.choice([1, 1, 2, 3, 7])), rng.random() < 0.7
    model = interp.load(content, threads=threads, optimize=optimize)
    backend = model._engine.backend
    backend.target = replace(
        backend.target, level2_bytes=1 << int(rng.choice([11, 13, 15, 17, 19]))
    )
    return model


def assert_agree(got, expected, trace, where):
    floats = (array for array in trace.values() if array.dtype.kind == "f")
    margin = TOLERANCE * max((np.abs(array).max(initial=1) for array in floats), default=0)
    for name, wanted in expected.items():
        place = f"{where}: {name}"
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got[name], wanted, 0, margin, err_msg=place, strict=True)
        else:
            np.testing.assert_array_equal(got[name], wanted, place, strict=True)


@pytest.mark.parametrize("seed", seeds("INTERP_GRAPHS", 40))
def test_a_random_graph(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    module = random_module(rng, ALL_MOVES)
    print(format_module(module))
    content = write_tflite(module)
    plain = interp.load(content, "reference", optimize=False)
    others = {
        "passes": interp.load(content, "reference"),
        "native": load_natively(content, rng, monkeypatch),
    }
    # With guards, no memory is reused, so the arena's plan is tested only without them.
    with guarding() if seed % 2 else contextlib.nullcontext():
        for number, feed in enumerate(feeds_for(module, rng)):
            try:
                trace = plain.trace(*feed)
            except interp.Error:
                assert number, "only the other sizes may be unfit"
                return
            expected = plain.run(*feed)
            for name, model in others.items():
                assert_agree(model.run(*feed), expected, trace, name)


def test_the_graphs_are_varied():
    modules = [random_module(np.random.default_rng(seed), ALL_MOVES) for seed in range(150)]
    assert len({op.kind for module in modules for op in module.main.operations}) >= 45
