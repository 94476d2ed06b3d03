from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import interp
from interp.cli import main
from tests.importing.checks import assert_close, normal, onnx_model

ONES, ZEROS = np.ones(3, np.float32), np.zeros(3, np.float32)


def save_model(nodes="y = BatchNormalization <epsilon = 0.0> (x, one, zero, zero, one)", **weights):
    text = f"g (float[1, 3, 2, 4] x) => (float[] y) {{ {nodes} }}"
    Path("m.onnx").write_bytes(onnx_model(text, one=ONES, zero=ZEROS, **weights))
    np.save("x.npy", normal(1, 3, 2, 4))


@pytest.mark.parametrize("name", ["out.tflite", "out.circle"])
def test_writes_and_reports_the_error(cli, name):
    save_model()
    assert "error" in cli(f"convert m.onnx -o {name} --channels-last")
    assert_close(interp.load(name).run(x=normal(1, 2, 4, 3)), [normal(1, 2, 4, 3)])
    report = cli(f"convert m.onnx -o {name} --inputs x.npy --expect x.npy --json")
    assert report["agrees"]
    assert report["errors"]["y"] < 1e-6


def test_disagreement_fails_and_writes_nothing(cli):
    save_model()
    np.savez("y.npz", y=normal(1, 3, 2, 4) * 1.01)
    line = "convert m.onnx -o out.tflite --inputs x.npy --expect y.npz"
    assert "differs" in cli(line, status=1)
    assert not Path("out.tflite").exists()
    cli(f"{line} --tolerance 0.02")


def test_recalibration_takes_the_samples_statistics(cli):
    save_model()
    samples, x = normal(8, 3, 2, 4) * 5 + 3, normal(1, 3, 2, 4)
    np.save("data.npy", samples)
    cli("convert m.onnx -o out.tflite --recalibrate data.npy")
    axes = {"axis": (0, 2, 3), "keepdims": True}
    expected = (x - samples.mean(**axes)) / samples.std(ddof=1, **axes)
    assert_close(interp.load("out.tflite").run(x), [expected])


def test_recalibration_refuses_what_it_cannot_estimate(cli):
    np.save("data.npy", normal(8, 3, 2, 4))
    line = "convert m.onnx -o out.tflite --recalibrate data.npy"
    save_model("y = Relu (x)")
    assert "no BatchNorm" in cli(line, status=1)
    nodes = "a = Reshape (x, rows) y = BatchNormalization (a, one, zero, zero, one)"
    save_model(nodes, rows=np.int64([1, 3, -1]))
    assert "fixes its batch size" in cli(line, status=1)


def test_bad_usage(cli):
    save_model()
    assert ".tflite or .circle" in cli("convert m.onnx -o out.bin", status=2)
    assert "interp optimize" in cli("convert model.tflite -o out.tflite", status=1)
    assert "need the inputs" in cli("convert m.onnx -o out.tflite --expect x.npy", status=1)
    assert "No such file" in cli("convert gone.onnx -o out.tflite", status=1)


def test_a_file_that_litert_cannot_run_gets_a_warning(cli):
    text = "g (int64[2] x, int64[2] k) => (int64[2] y) { y = Div (x, k) }"
    Path("m.onnx").write_bytes(onnx_model(text))
    result = CliRunner().invoke(main, "convert m.onnx -o out.tflite")
    assert "LiteRT cannot run this file, since it lacks FLOOR_DIV on int64" in result.stderr
    assert interp.load("out.tflite").run(np.int64([7, -7]), np.int64([3, 3]))["y"].tolist() == [
        2,
        -2,
    ]
    assert cli("convert m.onnx -o out.circle --json")["beyond_litert"] == []
