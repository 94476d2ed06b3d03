"""Graphs that return to Python, where arrays stay in place from one run to the next."""

import gc
import tracemalloc

import numpy as np
import pytest

import interp
from interp import Builder
from interp.runtime.code import CODE
from tests.codegen.test_control_flow import appended, counted
from tests.conformance.harness import assert_gives
from tests.conformance.test_control_flow import X, countdown, doubled
from tests.runtime.small_models import floats, positions_of_positives

backends = pytest.mark.parametrize("backend", ["reference", "native"])


@backends
def test_results_outlast_later_runs_of_any_shape(backend):
    model = interp.load(positions_of_positives(), backend)
    feeds = [floats(1, 0, 0, 1), floats(0, 1, 1, 0), floats(0, 0, 0, 0), floats(1, 1, 0, 0)]
    results = []
    for x in feeds:
        results += model.run(x).values()
        gc.collect()
    assert [y.ravel().tolist() for y in results] == [[10, 13], [11, 12], [], [10, 11]]


@backends
def test_a_plan_follows_the_values_that_it_depends_on(backend):
    builder, x = Builder(), np.arange(4, dtype=np.float32).reshape(2, 2)
    total = builder.op("SUM", builder.input("x", x.shape), builder.input("axis", (1,), np.int32))
    model = interp.load(builder.module(builder.op("NEG", total)), backend)
    for axis in (0, 1, 1, 0):
        [y] = model.run(x, [axis]).values()
        assert y.tolist() == (-x.sum(axis)).tolist()


def test_a_copy_is_compiled_only_once_its_plan_has_lasted():
    builder, x = Builder(), np.arange(221, dtype=np.int16).reshape(13, 17)
    inputs = builder.input("x", x.shape, x.dtype), builder.input("times", (2,), np.int32)
    model = interp.load(builder.module(builder.op("TILE", *inputs)))
    compiled = CODE.compiled
    for count in range(1, 9):
        model.run(x, [count, 1])
    assert CODE.compiled == compiled
    for run in range(60):
        [y] = model.run(x + run, [2, 3]).values()
        np.testing.assert_array_equal(y, np.tile(x + run, (2, 3)))


def nonzero(builder, x):
    positions = builder.op("WHERE", x, dtype=np.int64)
    return appended(builder, "GATHER_ND", x, positions)


@pytest.mark.parametrize("change", [doubled, nonzero])
def test_values_change_places_in_a_loop_that_python_runs(change):
    module = counted(lambda b, i, x, y, z: [y, x, change(b, z)], 3, count=3)
    x, y, z = X, 10 * X, X - 2
    last = np.tile(z, 8) if change is doubled else z[z != 0]
    expected = [np.array(3, np.int32), np.array(3, np.int32), y, x, last]
    assert_gives(module, [[x, y, z]] * 2, [expected] * 2)


def test_a_loop_that_keeps_growing_keeps_few_turns():
    row = np.zeros(1 << 14, np.float32)
    module = countdown(1, lambda builder, x: builder.op("CONCATENATION", x, row, axis=0))
    model = interp.load(module, "reference")
    tracemalloc.start()
    _, y = model.run(100, X).values()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert y.size == X.size + 100 * row.size
    assert peak < 70 * y.nbytes  # all its turns would take over 200 times that
