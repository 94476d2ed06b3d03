import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.ir import Graph, Module, Operation, Signature, Tensor
from tests.runtime.small_models import affine, floats, positions_of_positives, running_total


@pytest.fixture(params=["native", "reference"])
def backend(request):
    return request.param


def test_outputs_are_fresh_arrays(backend):
    model = interp.load(affine(), backend)
    first = model.run(floats([0, 0, 0, 0]))["y"]
    model.run(floats([1, 1, 1, 1]))
    assert first.tolist() == [[1, 1, 1, 1]]


def test_an_output_may_be_an_input_a_constant_a_view_or_a_repeat(backend):
    builder = interp.Builder()
    x = builder.input("x", (1, 2))
    y = builder.op("NEG", x)
    outputs = [x, builder.constant([7.0]), y, y, builder.op("RESHAPE", y, [2])]
    got = interp.load(builder.module(*outputs), backend).run(floats([1, 2]))
    assert [a.tolist() for a in got.values()] == [[[1, 2]], [7], [[-1, -2]], [[-1, -2]], [-1, -2]]
    assert list(got)[2:4] == ["output_2", "output_3"]


def test_a_signature_names_the_inputs_and_outputs():
    module = affine()
    module.signatures = [Signature("serve", module.main, {"features": 0}, {"scores": 0})]
    model = interp.load(write_tflite(module))
    assert [port.name for port in (*model.inputs, *model.outputs)] == ["features", "scores"]
    assert list(model.signature("serve").run(features=floats([0, 0, 0, 0]))) == ["scores"]
    with pytest.raises(interp.InputError, match=r"\['serve'\]"):
        model.signature("other")


def test_state_lasts_until_reset_and_is_not_pickled(backend):
    model = interp.load(running_total(), backend)

    def total(of):
        return list(of.run(floats([1, 2])).values())[1].tolist()

    assert [total(model), total(model)] == [[[1, 2]], [[2, 4]]]
    assert total(pickle.loads(pickle.dumps(model))) == [[1, 2]]
    model.reset()
    assert total(model) == [[1, 2]]


def test_planning_resumes_after_an_output_whose_size_depends_on_data(backend):
    model = interp.load(positions_of_positives(), backend)
    for x in ([1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]):
        [got] = model.run(floats(*x)).values()
        np.testing.assert_array_equal(got, np.argwhere(x) + 10, strict=True)


@pytest.mark.parametrize("threads", [1, 2])
def test_eight_threads_can_share_a_model(backend, threads):
    model = interp.load(affine((300, 400)), backend, threads, optimize=False)

    def is_right(value):
        x = np.full((300, 400), value, np.float32)
        return (model.run(x)["y"] == 2 * value + 1).all()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(64)))


def test_unsupported_operators_are_listed_together_at_load():
    a, b, c, d = (Tensor(name, np.dtype(np.float32), (1,)) for name in "abcd")
    kinds = ["CUSTOM:One", "CUSTOM:Two\x1b", "CUSTOM:One"]
    operations = [Operation(kind, [x], [y]) for kind, x, y in zip(kinds, (a, b, c), (b, c, d))]
    with pytest.raises(interp.UnsupportedError, match=r"One \(2x\), CUSTOM:Two\\x1b \(1x\)"):
        interp.load(Module([Graph("main", [a], [d], operations)]))


@pytest.mark.parametrize("options", [{"backend": "gpu"}, {"threads": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(interp.InputError):
        interp.load(affine(), **options)


def test_the_reference_backend_runs_without_llvmlite(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(write_tflite(affine()))
    script = (
        "import sys; sys.modules['llvmlite'] = None; import interp;"
        "print(interp.load(sys.argv[1], 'reference').run([0., 1, 2, 3])['y'].tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
    assert printed.strip() == "[[1.0, 3.0, 5.0, 7.0]]"
