"""Threads, forks, Ctrl-C, exit and leaks. INTERP_ROUNDS lengthens the tests that repeat."""

import ctypes
import gc
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import numpy as np
import pytest

import interp
from interp.codegen import driver, jit, schedule
from interp.codegen.target import choose_target
from interp.formats import write_tflite
from interp.locks import Lock
from interp.runtime import code, planner, workers
from tests.runtime.small_models import affine, running_total
from tests.safety.isolation import try_each
from tests.safety.samples import dense_chain, endless_loop, feed_for

ROUNDS = int(os.environ.get("INTERP_ROUNDS", 20))
PATIENCE = 60  # seconds


@pytest.fixture(autouse=True)
def _share_out_small_work(monkeypatch):
    monkeypatch.setattr(schedule, "_LEAST_CYCLES_FOR_A_PART", 50)


def answer(model):
    return next(iter(model.run(*feed_for(model, 0)).values()))


def exit_with_verdict(model, expected):
    sys.exit(not np.array_equal(answer(model), expected))


def assert_child_succeeds(method, *target_and_arguments):
    target, *arguments = target_and_arguments
    child = multiprocessing.get_context(method).Process(target=target, args=arguments)
    child.start()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_runs_a_model_that_has_run_on_threads(method):
    model = interp.load(dense_chain(3, 64, batch=64), threads=3)
    assert_child_succeeds(method, exit_with_verdict, model, answer(model))


@pytest.mark.parametrize(
    "busy", [(planner, "share_memory"), (code, "compile_object")], ids=["plan", "compile"]
)
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_plans_or_compiles(busy, monkeypatch):
    """The model has state, so that the other thread holds its turn too."""
    model, work, started = interp.load(running_total()), getattr(*busy), threading.Event()

    def slowly(*arguments):
        if not started.is_set():
            started.set()
            time.sleep(0.3)
        return work(*arguments)

    def use_in_child():
        model.reset()
        assert not answer(model).any()
        answer(interp.load(dense_chain(1, 13)))

    monkeypatch.setattr(*busy, slowly)
    monkeypatch.setattr(code.CODE, "_loaded", weakref.WeakValueDictionary())
    thread = threading.Thread(target=answer, args=[model])
    thread.start()
    assert started.wait(PATIENCE)
    assert_child_succeeds("fork", use_in_child)
    thread.join()


def test_a_session_that_is_running_refuses_another_thread():
    session = interp.load(endless_loop(), timeout=0.3).session()
    session.set_input(0, np.array(0, np.int32))
    future = session.run_async()
    for use in (session.run, session.reset, lambda: session.set_input(0, np.array(1, np.int32))):
        with pytest.raises(interp.ExecutionError, match="one session for each thread"):
            use()
    assert isinstance(future.exception(), interp.TimeLimitError)


def test_a_bound_buffer_cannot_be_freed_or_resized():
    buffers = [bytearray(np.ones(4, np.float32)), bytearray(16), bytearray(4096)]
    session = interp.load(affine()).session(arena=buffers[2])
    session.set_input(0, np.frombuffer(buffers[0], np.float32).reshape(1, 4))
    session.set_output(0, np.frombuffer(buffers[1], np.float32).reshape(1, 4))
    for buffer in buffers:
        with pytest.raises(BufferError):
            buffer.clear()
    del buffers, buffer
    session.run()
    assert session.output(0).tolist() == [[3, 3, 3, 3]]


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_a_bound_array_cannot_be_resized(backend):
    session, x = interp.load(affine(), backend).session(), np.ones((1, 4), np.float32)
    session.set_input(0, x)
    session.run()
    with pytest.raises(ValueError, match="resize"):
        x.resize(1 << 20)
    session.run()
    assert session.output(0).tolist() == [[3, 3, 3, 3]]


def interrupt_after(seconds, work, *arguments):
    """As Ctrl-C does, at whatever point the work has reached by then. Returns whether it did."""
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        work(*arguments)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except KeyboardInterrupt:
        return True
    finally:
        signal.signal(signal.SIGALRM, previous)
    return False


def repeat(work, *arguments):
    while True:
        work(*arguments)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_ctrl_c_stops_an_endless_loop(backend):
    model = interp.load(endless_loop(), backend)
    model.run(np.int32(3))
    assert interrupt_after(0.05, model.run, np.int32(0))
    assert next(iter(model.run(np.int32(3)).values())) == 12


def survives(attempt):
    """In a child, since what goes wrong here may be a crash or a lock that is never released."""
    _, faults = try_each(lambda _: attempt(), ["child"], seconds=ROUNDS)
    assert not faults, faults[0]


# An interrupt that lands in a finaliser is printed and dropped, as it is in any program.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("chunk", range(-(-ROUNDS // 20)))
def test_ctrl_c_at_any_point_of_a_first_run(chunk):
    def attempt():
        rng, start = random.Random(chunk), time.perf_counter()
        answer(interp.load(dense_chain(2, 19)))
        duration = (time.perf_counter() - start) / 2
        for width in range(20, 30):
            model = interp.load(dense_chain(2, width), threads=2)
            interrupt_after(rng.uniform(1e-5, duration), answer, model)
            expected = answer(interp.load(dense_chain(2, width), "reference"))
            np.testing.assert_allclose(answer(model), expected, atol=1e-4)

    survives(attempt)


def test_ctrl_c_never_leaves_a_lock_held():
    def attempt():
        rng, lock = random.Random(0), Lock()
        for _ in range(500):
            interrupt_after(rng.uniform(1e-5, 1e-4), repeat, lock.holding, int)
            assert not lock.locked()

    survives(attempt)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_ctrl_c_at_any_point_of_a_later_run(backend):
    def attempt():
        rng, model = random.Random(0), interp.load(affine((64, 512)), backend, threads=2)
        session, x = model.session(), np.zeros((64, 512), np.float32)
        session.set_input(0, x)
        session.run()
        for number in range(10 * ROUNDS):
            work = (model.run, x) if number % 2 else (session.run,)
            interrupt_after(rng.uniform(1e-6, 3e-4), repeat, *work)
            x[...] = number
            session.run()
            for y in (model.run(np.asfortranarray(x))["y"], session.output(0)):
                assert (y == 2 * number + 1).all()

    survives(attempt)


def run_script(script, tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(write_tflite(dense_chain(2, 256, batch=256)))
    prelude = "import interp, numpy, sys; x = numpy.ones((256, 256), 'f4')\n"
    command = [sys.executable, "-c", prelude + script, path]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_the_process_exits_while_workers_and_a_daemon_thread_run(tmp_path):
    script = """
import threading
model = interp.load(sys.argv[1], threads=4)
model.run(x)
def run_for_ever():
    while True:
        model.run(x)
threading.Thread(target=run_for_ever, daemon=True).start()
model.run(x)
"""
    finished = run_script(script, tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_fork_finds_no_threads_of_ours_to_warn_of(tmp_path):
    script = """
import os, threading
model = interp.load(sys.argv[1], threads=4)
for _ in range(3):
    model.run(x)
    assert threading.active_count() > 1
    if not os.fork():
        os._exit(0)
    assert threading.active_count() == 1
"""
    finished = run_script(script, tmp_path)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_where_executable_memory_is_forbidden_the_error_names_the_way_out(tmp_path):
    script = """
import ctypes
PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (REFUSE_EXEC_GAIN, 0, 0, 0))):
    sys.exit(77)
interp.load(sys.argv[1], backend="reference").run(x)
try:
    interp.load(sys.argv[1]).run(x)
except interp.ExecutionError as error:
    print(error)
"""
    finished = run_script(script, tmp_path)
    if finished.returncode == 77:
        pytest.skip("this kernel cannot forbid executable memory")
    assert finished.returncode == 0
    assert 'backend="reference"' in finished.stdout


class _HeapUse(ctypes.Structure):
    _fields_ = tuple((f"field_{n}", ctypes.c_size_t) for n in range(10))


def holdings():
    """Threads, file handles, bytes of machine code, and bytes that `malloc` has handed out."""
    gc.collect()
    spans = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    anonymous_code = (span[0].split("-") for span in spans if "x" in span[1] and len(span) == 5)
    report = ctypes.CDLL(None).mallinfo2
    report.restype = _HeapUse
    return np.array(
        [
            *(len(list(Path(f"/proc/self/{name}").iterdir())) for name in ("task", "fd")),
            sum(int(end, 16) - int(start, 16) for start, end in anonymous_code),
            report().field_7 + report().field_4 + 64 * sys.getallocatedblocks(),
        ]
    )


def assert_no_leak(work, rounds, bytes_each):
    period = jit._LIBRARIES_PER_LINKER

    def attempt():
        # Both readings are taken at the same point in the life of a linker, whose records grow.
        for _ in range(period):
            work()
        before = holdings()
        for _ in range(-(-rounds // period) * period):
            work()
        *counts, heap = holdings() - before
        assert max(counts) <= 0 and heap < 200_000 + rounds * bytes_each, (counts, heap)

    survives(attempt)


def test_runs_leak_nothing():
    model, x = interp.load(affine((1, 64)), threads=2), np.ones((1, 64), np.float32)
    assert_no_leak(lambda: model.run(x), rounds=100_000, bytes_each=0)


def test_loads_leak_nothing():
    content = write_tflite(affine((1, 333)))
    assert_no_leak(lambda: answer(interp.load(content, threads=1)), ROUNDS, bytes_each=500)


def test_code_outlives_its_linker_and_then_goes_with_it():
    content = jit.compile_object([driver.Serve()], choose_target())
    [first] = jit.load_object(content, 1)
    assert_no_leak(lambda: jit.load_object(content, 1), rounds=1000, bytes_each=500)
    for _ in range(100):
        jit.load_object(content, 1)
    mailbox = np.zeros(driver.MAILBOX_WORDS, np.int64)
    assert workers._SERVE(first.address)(mailbox.ctypes.data, 1) == 0
