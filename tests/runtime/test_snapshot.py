import numpy as np
import pytest

import interp
from interp import Builder
from interp.formats import write_tflite
from tests.conformance.declared import declared, single
from tests.conformance.harness import random_inputs
from tests.conformance.resources import START, accumulator


def two_layers():
    """Its two variable tensors have one name."""
    builder, weights = Builder(), np.eye(2, dtype=np.float32)
    x = builder.input("x", (1, 2))
    for _ in range(2):
        state = builder.variable((1, 2))
        state.name = "memory"
        x = builder.op("RNN", x, weights, weights, START, state)
    return builder.module(x)


def framer():
    outputs = [declared((1, 6), np.int16), declared((), bool)]
    return single(
        "CUSTOM:SignalFramer", [declared((2,), np.int16)], outputs, frame_size=6, frame_step=2
    )


def noise():
    return single("RANDOM_UNIFORM", [np.int32([3])], [declared((3,))], seed=1)


def results(model, feeds):
    return [[array.tolist() for array in model.run(*feed).values()] for feed in feeds]


@pytest.mark.parametrize("make", [accumulator, two_layers, framer, noise])
@pytest.mark.parametrize("saved_after", [0, 1])
@pytest.mark.parametrize("optimize", [False, True])
def test_a_saved_state_resumes_in_any_model(make, saved_after, optimize, tmp_path):
    rng, content = np.random.default_rng(0), write_tflite(make())
    feeds = [random_inputs(rng, make()) for _ in range(3)]
    model = interp.load(content, optimize=optimize)
    results(model, feeds[:saved_after])
    np.savez(tmp_path / "state.npz", **model.get_state())
    expected = results(model, feeds)
    for resumed in (model, interp.load(content, optimize=not optimize)):
        with np.load(tmp_path / "state.npz") as state:
            resumed.set_state(state)
        assert results(resumed, feeds) == expected


def test_state_is_named_and_copied():
    assert list(interp.load(two_layers()).get_state()) == ["memory", "memory_1"]
    model = interp.load(accumulator())
    model.get_state()["total"][...] = 0
    assert model.get_state()["total"].tolist() == START.tolist()
    model.set_state({"total": (given := 5 * START)})
    model.run(START)
    assert given.tolist() == [5, 10]
    model.set_state({})
    assert model.get_state()["total"].tolist() == START.tolist()


def test_a_session_has_its_own_state():
    model = interp.load(accumulator())
    session = model.session()
    session.set_input(0, START)
    session.set_state({"total": 2 * START})
    session.run()
    assert session.get_state()["total"].tolist() == [3, 6]
    assert model.get_state()["total"].tolist() == [1, 2]
    session.reset()
    assert session.get_state()["total"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("other", np.zeros((1, 2), np.float32), "no state 'other'"),
        ("memory_1", np.zeros(2, np.float32), r"expected float32\[1, 2\]"),
        ("memory_1", np.zeros((1, 2)), "found float64"),
    ],
)
def test_a_refused_state_changes_nothing(name, value, message):
    model = interp.load(two_layers())
    model.run(START)
    with pytest.raises(interp.InputError, match=message):
        model.set_state({"memory": np.zeros((1, 2), np.float32), name: value})
    assert model.get_state()["memory"].tolist() == [[2, 4]]


@pytest.mark.parametrize("make", [framer, noise])
def test_reset_restarts_an_operator_s_own_state(make):
    model, feeds = interp.load(make()), [random_inputs(np.random.default_rng(0), make())] * 3
    expected = results(model, feeds)
    model.reset()
    assert results(model, feeds) == expected


def test_an_operator_s_own_state_is_checked_when_it_first_runs():
    model = interp.load(noise())
    model.set_state({"RANDOM_UNIFORM/": np.zeros(1)})
    with pytest.raises(interp.ExecutionError, match=r"expected a state of uint64\[3\]"):
        model.run()
    model.reset()
    assert results(model, [[]]) == results(interp.load(noise()), [[]])
