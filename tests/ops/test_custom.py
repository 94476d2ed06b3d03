import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.ops.registry import operators
from tests.conformance.declared import declared, single

X = np.float32([0, 1, 2])


@pytest.fixture(autouse=True)
def restored_registry():
    before = dict(operators())
    yield
    operators().clear()
    operators().update(before)


def model_with(name, output_count=1, **options):
    outputs = [declared(()) for _ in range(output_count)]
    return write_tflite(single(f"CUSTOM:{name}", [declared(X.shape)], outputs, **options))


def results(content):
    return [array.tolist() for array in interp.load(content).run(X).values()]


def test_keyword_parameters_take_options():
    @interp.custom_operator("Cut")
    def cut(x, *, at, gain=2, operation):
        assert operation.custom_data
        return x[:at], gain * x[at:].astype(np.float64)

    assert results(model_with("Cut", 2, at=1, unused=5)) == [[0], [2, 4]]
    with pytest.raises(interp.ModelError, match=r"missing a required .*argument: 'at'"):
        interp.load(model_with("Cut", 2))


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: (x, x), interp.ExecutionError, "expected 1 output"),
        (lambda x: x * 1j, interp.ExecutionError, "expected float32, got complex64"),
        (lambda x: x.fill(0), ValueError, "read-only"),
    ],
)
def test_a_faulty_function_is_reported(function, error, message):
    interp.custom_operator("Faulty")(function)
    with pytest.raises(error, match=message):
        results(model_with("Faulty"))


def test_an_entry_point_is_loaded_only_for_its_operator(tmp_path, monkeypatch):
    (tmp_path / "example_operators.py").write_text("def negate(x):\n    return -x\n")
    package = tmp_path / "example-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: example\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        "[interp.operators]\nNegate = example_operators:negate\nOther = not_installed:other\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert results(model_with("Negate")) == [[0, -1, -2]]
    with pytest.raises(interp.UnsupportedError, match="CUSTOM:Unknown"):
        interp.load(model_with("Unknown"))
