"""Past a limit comes a quick refusal that names it, and a user can move the limit."""

import pickle
import time
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner

import interp
from interp import Builder, LimitError, Limits
from interp.cli import main
from interp.formats import write_tflite
from interp.limits import applying
from interp.litert import Interpreter
from interp.runtime import instance, native
from tests.importing.checks import onnx_model
from tests.safety.samples import dense_chain, endless_loop

NO_LIMITS = Limits(memory_bytes=1 << 62)
backends = pytest.mark.parametrize("backend", ["native", "reference"])


def unchecked(make):
    """The file of a graph that `make(builder)` builds, however large its tensors."""
    with applying(NO_LIMITS):
        builder = Builder()
        return write_tflite(builder.module(make(builder)))


@pytest.fixture
def _allocates_little():
    interp.load(write_tflite(dense_chain(1)), "reference")  # imports are not what is measured
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 << 20


@pytest.mark.parametrize(
    "limits",
    [{"memory_bytes": 100}, {"operations": 2}, {"work": 10}, {"kernel_accesses": 3}],
    ids=str,
)
def test_each_limit_is_named_when_it_is_reached(limits):
    content, x = write_tflite(dense_chain(3, width=11)), np.ones((1, 11), np.float32)
    with pytest.raises(LimitError, match=f"more than the limit {next(iter(limits))}="):
        interp.load(content, limits=Limits(**limits)).run(x)
    interp.load(content).run(x)


@pytest.mark.usefixtures("_allocates_little")
def test_a_vast_tensor_is_refused_at_load_unless_the_limit_is_raised():
    content = unchecked(lambda b: b.op("TILE", b.input("x", (1, 1)), [100_000, 100_000]))
    with pytest.raises(LimitError, match=r"TILE #0: .* of shape \(100000, 100000\)"):
        interp.load(content)
    model = interp.load(content, limits=Limits(memory_bytes=1 << 40))
    assert pickle.loads(pickle.dumps(model)).outputs[0].shape == (100_000, 100_000)


@backends
@pytest.mark.usefixtures("_allocates_little")
def test_a_vast_size_that_comes_from_data_is_refused(backend):
    content = unchecked(lambda b: b.op("FILL", b.input("n", (2,), np.int32), 1.0, dtype="f4"))
    with pytest.raises(LimitError, match="FILL #0"):
        interp.load(content, backend).run(np.array([100_000, 100_000], np.int32))


@pytest.mark.usefixtures("_allocates_little")
def test_constants_cannot_double_without_end():
    builder = Builder()
    x = builder.input("x", (1,))
    for _ in range(28):
        x = builder.op("CONCATENATION", x, x)
    module = builder.module(x)
    module.main.inputs.pop().data = np.ones(1, np.float32)
    with pytest.raises(LimitError, match="the constants up to CONCATENATION"):
        interp.load(module, limits=Limits(memory_bytes=6 << 20))


def test_a_machine_with_too_little_memory_gives_an_error(monkeypatch):
    monkeypatch.setattr(instance, "allocate", lambda size: np.empty(1 << 60, np.uint8))
    with pytest.raises(interp.ExecutionError, match="out of memory"):
        interp.load(dense_chain(1)).run(np.ones((1, 4), np.float32))


@backends
def test_a_timeout_ends_an_endless_loop_and_leaves_the_model_usable(backend):
    model = interp.load(endless_loop(), backend, timeout=0.3)
    session = model.session()
    session.set_input(0, np.array(0, np.int32))
    for run in (lambda: model.run(np.int32(0)), session.run, lambda: session.run_async().result()):
        start = time.monotonic()
        with pytest.raises(interp.TimeLimitError, match=r"timeout=0\.3"):
            run()
        assert time.monotonic() - start < 10
    assert next(iter(model.run(np.int32(10)).values())) == 10


def test_a_timeout_ends_a_long_run_of_native_code(monkeypatch):
    monkeypatch.setattr(native, "_LONGEST_CALL_CYCLES", 0)
    with pytest.raises(interp.TimeLimitError):
        interp.load(dense_chain(20), timeout=1e-9).run(np.ones((1, 4), np.float32))


def test_the_environment_raises_a_limit_unless_the_caller_gives_limits(monkeypatch):
    content = unchecked(lambda b: b.op("TILE", b.input("x", (1, 1)), [100_000, 100_000]))
    monkeypatch.setenv("INTERP_LIMITS", "nesting=3, memory_bytes=1e12")
    assert interp.load(content).outputs[0].shape == (100_000, 100_000)
    with pytest.raises(LimitError, match="INTERP_LIMITS"):
        interp.load(content, limits=Limits())


def test_the_environment_gives_an_interpreter_a_timeout(monkeypatch):
    monkeypatch.setenv("INTERP_LIMITS", "timeout=0.05")
    interpreter = Interpreter(model_content=write_tflite(endless_loop()))
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.int32(0))
    with pytest.raises(interp.TimeLimitError):
        interpreter.invoke()


@pytest.mark.parametrize("command", ["run", "bench", "profile"])
def test_the_environment_gives_a_command_a_timeout(command, tmp_path):
    model, zero = tmp_path / "loop.tflite", tmp_path / "zero.npy"
    model.write_bytes(write_tflite(endless_loop()))
    np.save(zero, np.int32(0))
    runner = CliRunner(env={"INTERP_LIMITS": "timeout=0.05"})
    result = runner.invoke(main, [command, str(model), str(zero)])
    assert result.exit_code == 1 and "timeout=0.05" in result.output


@pytest.mark.parametrize("setting", ["memory=1", "work", "work=-1", "work=4G", "timeout=nan"])
def test_a_mistake_in_the_environment_is_named(setting, monkeypatch):
    module = dense_chain(1)
    monkeypatch.setenv("INTERP_LIMITS", setting)
    with pytest.raises(interp.Error, match=f"INTERP_LIMITS: .* found '{setting}'"):
        interp.load(module)


def test_onnx_functions_cannot_double_without_end():
    header = '<domain: "own", opset_import: ["": 17, "own": 1]>'
    functions = (
        f"{header} f{n} (a) => (c) {{ b = own.f{n + 1}(a) c = own.f{n + 1}(b) }}" for n in range(50)
    )
    text = f"g (float[2] x) => (float[2] y) {{ y = own.f0(x) }} {' '.join(functions)}"
    with pytest.raises(LimitError, match="its functions' nodes"):
        interp.load(onnx_model(text))


def test_an_imported_node_cannot_become_countless_operations():
    content = onnx_model("g (float[2, 100] x) => (float[] y) { y = LRN <size = 50> (x) }")
    with pytest.raises(interp.ModelError, match="the operations that it becomes"):
        interp.load(content, limits=Limits(operations=51))
