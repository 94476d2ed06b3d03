import tracemalloc

import numpy as np
import pytest

import interp
from tests.runtime.small_models import affine, floats, positions_of_positives, running_total


@pytest.fixture(params=["native", "reference"])
def load(request):
    return lambda module: interp.load(module, request.param, optimize=False)


def test_each_run_reads_and_writes_the_bound_arrays(load):
    session = load(affine()).session()
    x, y = np.zeros((2, 1, 4), np.float32)
    session.prepare()
    session.set_input(0, x)
    session.set_output("y", y)
    for value in (1, 2):
        x[...] = value
        session.run()
        assert y.tolist() == [[2 * value + 1] * 4]
    assert session.output(0) is y


def test_strided_and_byte_swapped_arrays_work(load):
    session = load(affine()).session()
    x, y = floats([0, 1, 2, 3]).astype(">f4"), np.zeros((1, 8), np.float32)
    session.set_input(0, x)
    session.set_output(0, y[:, ::2])
    session.run()
    assert y.tolist() == [[1, 0, 3, 0, 5, 0, 7, 0]]


def test_a_native_run_allocates_no_array():
    session = interp.load(affine((100, 100)), optimize=False).session()
    session.set_input(0, np.ones((100, 100), np.float32))
    session.run()
    tracemalloc.start()
    session.run()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1000


@pytest.mark.parametrize("misalignment", [0, 1, 63])
def test_it_stays_within_the_callers_arena(load, misalignment):
    model = load(affine((1, 40)))
    size = model.session().arena_size
    memory = np.full(size + 200, 0xAB, np.uint8)
    session = model.session(memory[misalignment : misalignment + size])
    session.set_input(0, np.ones((1, 40), np.float32))
    session.run()
    assert session.output(0).tolist() == [[3] * 40]
    assert (memory != 0xAB).any()
    assert (memory[:misalignment] == 0xAB).all() and (memory[misalignment + size :] == 0xAB).all()


def test_a_new_size_is_planned_when_it_is_bound(load):
    session = load(affine((None, 4))).session()
    for batch in (2, 5):
        session.set_input(0, np.ones((batch, 4), np.float32))
        session.run()
        assert session.output("y").tolist() == [[3] * 4] * batch


def test_each_session_has_its_own_state(load):
    model = load(running_total())
    first, second = model.session(), model.session()
    for session, runs in ((first, 3), (second, 1)):
        session.set_input(0, floats([1, 2]))
        for _ in range(runs):
            session.run()
    assert (first.output(0).tolist(), first.output(1).tolist()) == ([[2, 4]], [[3, 6]])
    assert second.output(1).tolist() == [[1, 2]]
    first.reset()
    first.run()
    assert first.output(1).tolist() == [[1, 2]]


def test_an_output_whose_size_depends_on_data(load):
    session, x = load(positions_of_positives()).session(), floats(1, -1, 1, 1)
    session.set_input(0, x)
    session.run()
    assert session.output(0).tolist() == [[10], [12], [13]]
    x[...] = 0
    session.run()
    assert session.output(0).shape == (0, 1)


def test_run_async_gives_a_future(load):
    session = load(affine()).session()
    with pytest.raises(interp.ExecutionError, match="not set"):
        session.run_async().result()
    session.set_input(0, floats([0, 1, 2, 3]))
    session.run_async().result()
    assert session.output(0).tolist() == [[1, 3, 5, 7]]


def test_bad_buffers_are_refused():
    model, x = interp.load(affine(), optimize=False), floats([0, 1, 2, 3])
    session = model.session()
    with pytest.raises(interp.InputError, match="converts nothing"):
        session.set_input(0, x.astype(np.float64))
    with pytest.raises(interp.InputError, match=r"found float32\[1, 3\]"):
        session.set_output(0, x[:, :3])
    with pytest.raises(interp.InputError, match="read-only"):
        session.set_output(0, np.broadcast_to(x, x.shape))
    with pytest.raises(interp.InputError, match="no input 1"):
        session.set_input(1, x)
    with pytest.raises(interp.ExecutionError, match="no output yet"):
        session.output(0)
    session.set_input(0, x)
    session.set_output(0, x)
    with pytest.raises(interp.InputError, match="output 'y' overlaps input 'x'"):
        session.run()
    with pytest.raises(interp.InputError, match="the arena has 8 bytes"):
        model.session(bytearray(8)).prepare()
    with pytest.raises(interp.InputError, match="read-only"):
        model.session(bytes(4096))
