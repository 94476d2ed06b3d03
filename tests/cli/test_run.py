from pathlib import Path

import numpy as np
import pytest

from interp.formats import write_tflite
from interp.ir import Quantization, Tensor
from interp.ir.dtypes import dtype_named
from tests.ir.samples import holding


def values(document):
    return [output["values"] for output in document["outputs"]]


def save_constant_model(*arguments):
    Path("k.tflite").write_bytes(write_tflite(holding(Tensor.constant("k", *arguments))))


@pytest.mark.parametrize(
    "inputs",
    [
        "a.npy b.npy",
        "b=b.npy a=a.npy",
        "a.npy b=b.npy",
        "named.npz",
        "ordered.npz",
        "a.npy b=named.npz",
        "--signature renamed file=b.npy x=y=a.npy",
        "a.npy lr=1.npy --backend reference --threads 1 --no-optimize",
    ],
)
def test_ways_to_give_inputs(cli, inputs):
    a, b = np.load("a.npy"), np.load("b.npy")
    np.savez("named.npz", b=b, a=a)
    np.savez("ordered.npz", a, b)
    np.save("lr=1.npy", b)
    assert values(cli(f"run model.tflite {inputs} --json")) == [[[4, 5]], [[6, 9]]]


def test_prints_names_types_and_values(cli):
    np.save("a.npy", np.float32([[5, 7], [0, 0]]))
    printed = cli("run model.tflite a.npy b.npy")
    assert "difference: float32[2, 2]" in printed
    assert "[[6. 9.]" in printed


def test_top_scores_are_dequantised_and_nan_comes_first(cli):
    save_constant_model(np.arange(100, dtype=np.uint8), Quantization.of(0.5, 1))
    assert cli("run k.tflite").splitlines()[2].split() == ["99", "49"]
    save_constant_model(np.float32([*range(99), np.nan]))
    assert cli("run k.tflite").splitlines()[2].split() == ["99", "nan"]


def test_dequantize(cli):
    save_constant_model(np.int8([3]), Quantization.of(0.5, 1))
    assert values(cli("run k.tflite --json")) == [[3]]
    [output] = cli("run k.tflite --json --dequantize")["outputs"]
    assert (output["values"], output["dtype"], output["quantization"]) == ([1], "float32", None)


def test_json_is_strict(cli):
    np.save("a.npy", np.float32([[np.nan, -np.inf]]))
    assert values(cli("run model.tflite a.npy b.npy --json"))[0] == [["NaN", "-Infinity"]]


def test_saves_every_output(cli):
    cli("run model.tflite a.npy b.npy -o out.npz")
    with np.load("out.npz") as saved:
        assert {k: v.tolist() for k, v in saved.items()} == {
            "difference": [[4, 5]],
            "sum": [[6, 9]],
        }


@pytest.mark.parametrize(
    "value", [np.array([b"a", b"\x1b[2J"], object), np.array([1.5, -2], dtype_named("bfloat16"))]
)
def test_saves_types_that_npy_lacks(cli, value):
    save_constant_model(value)
    assert "\x1b[2J" not in cli("run k.tflite -o out.npy")
    assert np.load("out.npy").tolist() == value.tolist()


def test_names_from_the_model_stay_text(cli):
    assert r"\x1b[2J: float32" in cli("run model.tflite a.npy b.npy --signature renamed -o out.npz")
    with np.load("out.npz") as saved:
        assert list(saved) == ["output_0", "output_1"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.tflite a.npy", "absent.tflite: No such file"),
        ("a.npy model.tflite", "it is a NumPy array"),
        ("model.tflite absent.npy", "absent.npy: No such file"),
        ("model.tflite model.tflite b.npy", "not an image or a NumPy file"),
        ("model.tflite cut.npy", "cut.npy: cannot read"),
        ("model.tflite pickled.npy", "allow_pickle"),
        ("model.tflite a.npy", "missing input(s): 'b'"),
        ("model.tflite c=a.npy", "none of the inputs ['a', 'b']"),
        ("model.tflite a=a.npy a=b.npy", "given twice"),
        ("model.tflite a.npy wide.npy", "expected float32[?, 2], found shape (1, 3)"),
        ("model.tflite --signature other", "there is no signature 'other'"),
        ("model.tflite a.npy b.npy -o absent/out.npz", "cannot write absent/out.npz"),
    ],
)
def test_a_failure_is_one_line_and_changes_no_file(cli, arguments, cause):
    np.save("pickled.npy", np.array([{}]))
    np.save("wide.npy", np.zeros((1, 3), np.float32))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
    Path("out.npz").write_bytes(b"before")
    files = set(Path().iterdir())
    [message] = cli(f"run -o out.npz {arguments}", status=1).splitlines()
    assert cause in message
    assert (Path("out.npz").read_bytes(), set(Path().iterdir())) == (b"before", files)


@pytest.mark.parametrize("options", ["-o out.txt", "-o out.npy", "--threads 0", "--backend gpu"])
def test_bad_usage(cli, options):
    assert "Usage:" in cli(f"run model.tflite a.npy b.npy {options}", status=2)
