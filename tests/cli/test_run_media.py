import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from PIL import Image

from interp import Builder
from tests.runtime.small_models import identity, running_total
from tests.tools.samples import saved, with_metadata, written


def items(document):
    return [item for answer in document["answers"] for item in answer["items"]]


@pytest.fixture
def real(cli, models):
    """Runs a real model, in a folder that has the real inputs."""
    for path in (models / "inputs").iterdir():
        Path(path.name).symlink_to(path)
    Path("real").symlink_to(models / "real")
    return lambda model, rest: cli(f"run real/{model}.tflite {rest} --json")


@pytest.mark.parametrize(
    ("model", "arguments", "expected"),
    [
        ("mobilenet_v2_100_224_uint8", "parrot.jpg --labels imagenet_labels.txt", "macaw"),
        ("mobilenet_v1_025_224_f32", "burger-224.png", "cheeseburger"),
        ("mlperf_resnet8_int8", "cifar10_truck.bin --dtype uint8", 9),
        ("mlperf_resnet8_f32", "cifar10_ship.bin --range 0,255", 8),
        ("mnist_lstm_int8", "digit_7.png", 7),
        ("person_detect_int8", "person.bmp --dtype int8 --top 1", 1),
        ("yamnet_int8", "speech.wav", "Speech"),
        ("yamnet_int8", "stereo.wav", "Speech"),
    ],
)
def test_real_classifiers(real, model, arguments, expected):
    speech, rate = soundfile.read("speech.wav")
    soundfile.write("stereo.wav", np.outer(soxr.resample(speech, rate, 44100), [1, 0.7]), 44100)
    best = items(real(model, f"{arguments} --backend reference"))[0]
    assert expected in (best["id"], best["label"])


def test_an_image_of_int8_values_is_not_answered_wrongly(real, cli):
    assert "--dtype int8" in cli("run real/person_detect_int8.tflite person.bmp", status=1)
    assert (
        items(real("person_detect_int8", "no_person.bmp --top 1 --backend reference"))[0]["id"] == 0
    )


def test_two_dogs_get_boxes(real):
    dogs = items(real("ssd_mobilenet_v1_coco_uint8", "pets.jpg -o out.png --backend reference"))
    assert [(dog["label"], round(dog["score"], 3)) for dog in dogs] == [
        ("dog", 0.816),
        ("dog", 0.738),
    ]
    changed = (np.asarray(Image.open("out.png")) != np.asarray(Image.open("pets.jpg"))).any(-1)
    rows, columns = np.nonzero(changed)
    assert columns.min() / changed.shape[1] == pytest.approx(dogs[0]["left"], abs=0.01)
    assert rows.max() / changed.shape[0] == pytest.approx(dogs[1]["bottom"], abs=0.01)


def test_a_mask_is_counted_and_laid_over_the_photo(cli):
    builder = Builder()
    x = builder.input("x", (1, 40, 40, 3), np.uint8)
    saved(builder.module(builder.op("ARG_MAX", x, 3, dtype=np.int64)), "mask.tflite")
    photo = Image.new("RGB", (40, 40), "red")
    photo.paste("blue", (0, 30, 40, 40))
    photo.save("photo.png")
    written(".", "labels.txt", "red\ngreen\nblue")
    regions = items(cli("run mask.tflite photo.png --labels labels.txt -o out.png --json"))
    assert [(each["label"], each["pixels"]) for each in regions] == [("red", 1200), ("blue", 400)]
    drawn = Image.open("out.png")
    assert drawn.getpixel((20, 25)) == (255, 0, 0)
    assert drawn.getpixel((20, 35)) != (0, 0, 255)


def test_a_generated_image(cli):
    saved(identity((1, 3, 2, 5), np.float32), "same.tflite")
    pixels = np.arange(30, dtype=np.uint8).reshape(2, 5, 3) * 8
    Image.fromarray(pixels).save("in.png")
    line = "run same.tflite in.png --range -1,1 -o out.png"
    assert "give --output-range" in cli(line, status=1)
    cli(f"{line} --output-range -1,1")
    np.testing.assert_array_equal(Image.open("out.png"), pixels)


def test_attached_labels_stay_text(cli):
    module = with_metadata(
        identity((1, 2), np.float32), outputs=[{"files": [{"name": "l", "type": 2}]}]
    )
    module.attachments["l"] = b"no\r\n\x1b[2Jyes\r\n"
    saved(module, "labelled.tflite")
    assert cli("run labelled.tflite a.npy").splitlines()[2].split() == ["1", "7.000", r"\x1b[2Jyes"]


def test_each_row_of_a_table_is_answered(cli):
    saved(identity((1, 2), np.float32), "same.tflite")
    written(".", "rows.csv", "1.5,2\n4,3")
    answers = cli("run same.tflite rows.csv --top 1 --json")["answers"]
    assert [(each["sample"], each["items"][0]["id"]) for each in answers] == [(0, 1), (1, 0)]


def test_a_stream_keeps_its_state(cli):
    saved(running_total(), "total.tflite")
    np.save("frames.npy", np.float32([[1, 2], [3, 4], [5, 6]]))
    document = cli("run total.tflite frames.npy --stream --dump seen --json")
    assert document["outputs"][1]["values"] == [[[1, 2]], [[4, 6]], [[9, 12]]]
    assert np.load(max(Path("seen/frame_2").glob("*add*"))).tolist() == [[9, 12]]


def test_dump(cli):
    module = identity((1, 2), np.float32)
    module.main.inputs[0].name = "../up/\x1b"
    saved(module, "same.tflite")
    cli("run same.tflite a.npy --dump deep/seen")
    [entry] = json.loads(Path("deep/seen/index.json").read_text())
    assert entry["name"] == "../up/\x1b"
    assert np.load(Path("deep/seen", entry["file"])).tolist() == [[5, 7]]
    assert len(list(Path("deep").rglob("*.npy"))) == 1


def test_check_finite_finds_what_a_later_operator_hides(cli):
    builder = Builder()
    quotient = builder.op("DIV", 1.0, builder.op("SUB", builder.input("x", (1, 2)), 5.0))
    saved(builder.module(builder.op("TANH", quotient)), "pole.tflite")
    cli("run pole.tflite a.npy")
    cli("run pole.tflite b.npy --check-finite")
    message = cli("run pole.tflite a.npy --check-finite", status=1)
    assert "DIV #1 makes 1 infinite of 2 values" in message
    np.save("a.npy", np.float32([[np.nan, 0]]))
    assert "input 'x' holds 1 NaN" in cli("run pole.tflite a.npy --check-finite", status=1)


@pytest.mark.parametrize("options", ["--range 1", "--range 1,1", "--mean 1", "--mean 0 --std 0"])
def test_bad_scaling_is_bad_usage(cli, options):
    cli(f"run model.tflite a.npy b.npy {options}", status=2)


def test_a_plain_run_imports_nothing_that_it_does_not_use(cli):
    script = (
        "import sys; from interp.cli import main;"
        "main('run model.tflite a.npy b.npy'.split(), standalone_mode=False); print(*sys.modules)"
    )
    root = Path(__file__).parents[2]
    command = [sys.executable, "-c", f"import sys; sys.path.insert(0, {str(root)!r}); {script}"]
    modules = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert modules.isdisjoint({"PIL", "rich", "jinja2", "dask", "soundfile", "csv"})
    assert {name for name in modules if "tools." in name} == {
        "interp.tools.arguments",
        "interp.tools.outline",
        "interp.tools.values",
    }
