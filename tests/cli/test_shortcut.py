import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from interp import Builder, api
from interp.codegen.target import choose_target
from interp.formats import write_tflite
from interp.runtime import cache
from interp.runtime.image import image_key
from interp.runtime.tile_ranks import TileRanks
from tests.runtime import small_models
from tests.tools.samples import normalized, with_metadata

pytestmark = pytest.mark.skipif(
    not image_key(Path(__file__).parents[2] / "examples/digits.tflite", ""),
    reason="this system has no images",
)


@pytest.fixture(autouse=True)
def loads(cli, tmp_path, monkeypatch):
    """Turns the cache on, and lists the models that get loaded."""
    monkeypatch.setenv("INTERP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("INTERP_CACHE_MB", "16")
    found, make = [], api.make_engine
    monkeypatch.setattr(api, "make_engine", lambda *given: found.append(given) or make(*given))
    return found


def save(module, x):
    Path("other.tflite").write_bytes(write_tflite(module))
    np.save("x.npy", x)


def values(cli, line):
    return [output["values"] for output in cli(f"run --json {line}")["outputs"]]


def test_a_second_run_prints_the_same_and_loads_nothing(cli, loads):
    line = "run model.tflite b=b.npy a=a.npy --signature both"
    assert cli(line) == cli(line) == cli(f"{line} --backend reference")
    assert len(loads) == 2
    assert "missing input(s): 'b'" in cli("run model.tflite a.npy --signature both", status=1)
    assert len(loads) == 2


@pytest.mark.parametrize(("options", "unused"), [("", ["flatbuffers"]), ("--top 1", [])])
def test_a_second_process_imports_no_reader_operator_or_compiler(cli, monkeypatch, options, unused):
    expected = cli("run model.tflite a.npy b.npy --json")
    monkeypatch.setenv("PYTHONPATH", str(Path(api.__file__).parents[1]))
    line = f"-X importtime -m interp run model.tflite a.npy b.npy --json {options}"
    process = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True)
    assert str(expected["outputs"][0]["values"]) in process.stdout
    assert "interp.runtime.image" in process.stderr
    for heavy in ("llvmlite", "interp.ops", "interp.passes", *unused):
        assert heavy not in process.stderr


def test_other_shapes_signatures_targets_and_contents_get_their_own(cli, loads, monkeypatch):
    np.save("c.npy", np.float32([[1, 2], [3, 4]]))
    assert values(cli, "model.tflite a.npy b.npy") == [[[4, 5]], [[6, 9]]]
    assert values(cli, "model.tflite c.npy c.npy")[1] == [[2, 4], [6, 8]]
    assert "../up" in cli("run model.tflite c.npy c.npy --signature renamed")
    monkeypatch.setenv("INTERP_TARGET", "portable")
    cli("run model.tflite c.npy c.npy")
    assert len(loads) == 4
    Path("model.tflite").write_bytes(write_tflite(small_models.difference()))
    assert values(cli, "model.tflite a.npy b.npy") == [[[4, 5]]]
    assert values(cli, "model.tflite c.npy c.npy") == [[[0, 0], [0, 0]]]


def test_tuned_tiles_replace_the_image(cli, loads):
    line = "run model.tflite a.npy b.npy"
    cli(line)
    TileRanks({"a workload": 1}).store(choose_target())
    assert cli(line) == cli(line)
    assert len(loads) == 2


def test_inputs_are_quantised_and_outputs_dequantised(cli, loads):
    save(small_models.quantized_identity(), np.float32([0, 1, 2, 3]))
    assert values(cli, "other.tflite x.npy") == [[[-1, 1, 3, 5]]]
    assert values(cli, "other.tflite x.npy --dequantize") == [[[0, 1, 2, 3]]]
    assert len(loads) == 1


def test_a_photo_is_scaled_labelled_and_drawn_without_the_model(cli, loads):
    builder = Builder()
    x = builder.input("x", (1, 2, 2, 3))
    module = builder.module(builder.op("MEAN", x, [1, 2]), builder.op("NEG", x))
    scaling = normalized([0, 0, 255], [255])
    labelled = {"files": [{"name": "labels.txt", "type": 2}]}
    with_metadata(module, inputs=[scaling], outputs=[labelled, normalized([0], [-1 / 255])])
    module.attachments["labels.txt"] = b"red\ngreen\nblue"
    save(module, np.ones((2, 2, 3), np.float32))
    Image.new("RGB", (4, 4), "lime").save("photo.png")
    for line in "photo.png -o out.png", "photo.png --top 1 --range 0,2", "x.npy":
        expected = cli(f"run other.tflite {line} --json --backend reference")
        assert expected["answers"][0]["items"][0]["label"]
        for _ in range(2):
            assert cli(f"run other.tflite {line} --json") == expected
    assert [backend for _, backend, *_ in loads].count("native") == 1
    assert Image.open("out.png").getpixel((0, 0)) == (0, 255, 0)


def test_a_stream_keeps_its_state_though_there_is_an_image(cli):
    save(small_models.running_total(), np.float32([[1, 2], [3, 4]]))
    cli("run other.tflite a.npy")
    assert values(cli, "other.tflite x.npy --stream")[1] == [[[1, 2]], [[4, 6]]]


def test_each_run_starts_from_fresh_state(cli, loads):
    save(small_models.running_total(), np.float32([[1, 2]]))
    for _ in range(2):
        assert values(cli, "other.tflite x.npy") == [[[0, 0]], [[1, 2]]]
    assert len(loads) == 1


def test_a_fault_keeps_its_message(cli, loads):
    builder = Builder()
    picked = builder.op("GATHER", np.float32([1, 2, 3]), builder.input("x", (1,), np.int32))
    save(builder.module(picked), np.int32([7]))
    first, second = (cli("run other.tflite x.npy", status=1) for _ in range(2))
    assert first == second
    assert "GATHER #0" in first
    assert len(loads) == 1


def test_threads_share_the_work(cli, loads):
    x = np.random.default_rng(0).random((512, 1024), np.float32)
    save(small_models.affine(x.shape), x)
    for _ in range(2):
        cli("run other.tflite x.npy --threads 3 -o y.npy")
        np.testing.assert_array_equal(np.load("y.npy"), 2 * x + 1)
    assert len(loads) == 1
    [job] = api.load("other.tflite", threads=3).image([x.shape]).jobs
    assert job.helpers == 2


def test_a_model_that_needs_numpy_has_no_image(cli):
    save(small_models.positions_of_positives(), np.float32([1, 0, 0, 1]))
    assert values(cli, "other.tflite x.npy") == [[[10], [13]]]
    assert "image" not in {entry.kind for entry in cache.entries()}
