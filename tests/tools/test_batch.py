import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import interp
from interp import Builder, InputError
from interp.tools.batch import batch
from interp.tools.media.options import Reading
from tests.runtime.small_models import identity, running_total
from tests.tools.samples import saved, written

COLOURS = ["red", "lime", "blue"]
LINE = "batch colour.tflite photos --range 0,1 --labels labels.txt --backend reference"


def colour_model():
    """The score of each class is the mean of its channel."""
    builder = Builder()
    return builder.module(builder.op("MEAN", builder.input("x", (1, 2, 2, 3)), [1, 2]))


def rows_of(path):
    with Path(path).open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def photos(cli):
    """Four in each colour's folder, of which the last is red."""
    saved(colour_model(), "colour.tflite")
    written(".", "labels.txt", "\n".join(COLOURS))
    for colour in COLOURS:
        Path("photos", colour).mkdir(parents=True)
        for number, paint in enumerate([colour] * 3 + ["red"]):
            Image.new("RGB", (4, 4), paint).save(f"photos/{colour}/{number}.png")
    written("photos", ".DS_Store", "")
    return [f"{colour}/{number}.png" for colour in sorted(COLOURS) for number in range(4)]


@pytest.fixture
def stack(tmp_path):
    array = np.random.default_rng(0).random((300, 2), np.float32)
    np.save(tmp_path / "stack.npy", array)
    return tmp_path / "stack.npy", array


def test_accuracy_by_folder(cli, photos):
    document = cli(f"{LINE} --truth folders --top 1 -o photos/out.csv --json")
    assert (document["samples"], document["top_1"], document["top_5"]) == (12, 10 / 12, 1)
    rows = rows_of("photos/out.csv")
    assert [row["sample"] for row in rows] == photos
    assert list(rows[3].values()) == ["blue/3.png", "blue", "0", "red", "1"]
    assert cli(f"{LINE} --truth folders -o photos/out.csv --json") == document


@pytest.mark.parametrize(
    "text",
    [
        lambda names: "\n".join(name.split("/")[0] for name in names),
        lambda names: "label\n" + "\n".join(name.split("/")[0].upper() for name in names),
        lambda names: "\n".join(f"{n} {COLOURS.index(n.split('/')[0])}" for n in reversed(names)),
        lambda names: "label,size,file\n" + "\n".join(f"{n.split('/')[0]},4,{n}" for n in names),
        lambda names: (
            "\ufeffTitle;;\r\nfile;size;Label\r\n"
            + "".join(f"{n.replace('/', chr(92))};4;{n.split('/')[0]}\r\n" for n in names)
            + ";;\r\n"
        ),
    ],
)
def test_ways_to_write_the_truth(cli, photos, text):
    written(".", "truth.csv", text(photos))
    assert cli(f"{LINE} --truth truth.csv -o out.jsonl --json")["top_1"] == 10 / 12


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("red\nred", "2 labels for 12 samples"),
        ("mauve\n" * 12, "'mauve' is neither"),
        ("blue/0.png,red", "gives 'blue/1.png' 0 labels"),
    ],
)
def test_a_truth_that_does_not_fit_stops_the_run(cli, photos, text, cause):
    written(".", "truth.csv", text)
    assert cause in cli(f"{LINE} --truth truth.csv -o out.csv", status=1)


def test_a_glob_that_the_shell_has_expanded(cli, photos):
    files = [f"photos/{name}" for name in photos[:3]]
    cli(f"{LINE.replace('photos', ' '.join(files))} -o out.csv")
    assert [row["sample"] for row in rows_of("out.csv")] == files
    for many in " ".join(files), "photos":
        assert "interp batch" in cli(f"run colour.tflite {many}", status=1)


def test_a_bad_file_is_reported_and_skipped(cli, photos):
    written("photos", photos[1], "not a picture")
    assert "skipped photos/blue/1.png: not an image" in cli(f"{LINE} -o out.jsonl", status=1)
    records = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [record["sample"] for record in records] == photos[:1] + photos[2:]
    cli(f"{LINE} -o out.npy", status=1)
    np.testing.assert_array_equal(np.load("out.npy")[:3], [[0, 0, 1], [np.nan] * 3, [0, 0, 1]])


def test_a_missing_option_stops_the_run_and_leaves_nothing(cli, photos):
    [message] = cli("batch colour.tflite photos/*/*.png -o out.csv", status=1).splitlines()
    assert "give --range" in message
    assert not list(Path().glob("out*"))


def test_names_and_labels_stay_text(cli, photos):
    Path("odd").mkdir()
    Path("photos/red/0.png").rename('odd/=1+1,"x".png')
    written(".", "labels.txt", "@SUM(A1)\n-b\n+c")
    cli(f"{LINE.replace('photos', 'odd')} -o out.csv")
    [row] = rows_of("out.csv")
    assert [row[key] for key in ("sample", "label_1", "label_2")] == [
        '\'=1+1,"x".png',
        "'@SUM(A1)",
        "'-b",
    ]


@pytest.mark.parametrize("workers", [1, 2])
def test_each_sample_starts_from_fresh_state_and_keeps_its_place(stack, tmp_path, workers):
    path, array = stack
    batch(interp.load(running_total(), threads=1), path, tmp_path / "out.csv", workers=workers)
    table = np.loadtxt(tmp_path / "out.csv", np.float32, delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.c_[np.arange(300), np.zeros_like(array), array])


def test_a_stack_that_does_not_suit_is_refused_at_once(stack, tmp_path):
    model = interp.load(identity((1, 3), np.float32), "reference")
    with pytest.raises(InputError, match=r"expected float32\[1, 3\], found shape \(2,\)"):
        batch(model, stack[0], tmp_path / "out.npy")
    with pytest.raises(InputError, match="would replace the data"):
        batch(model, stack[0], stack[0])


@pytest.mark.parametrize(
    "data", ["many.npy few.npy", "b=few.npy a=many.npy", "both.npz", "first second", "first b.npy"]
)
def test_a_model_with_several_inputs(cli, data):
    many = np.float32([[5, 7], [6, 8], [7, 9]])
    few = np.float32([[1, 2]] * 3)
    np.save("many.npy", many)
    np.save("few.npy", few)
    np.savez("both.npz", b=few, a=many)
    for folder, rows in ("first", many), ("second", few):
        Path(folder).mkdir()
        for number, row in enumerate(rows):
            np.save(f"{folder}/{number}.npy", row)
    cli(f"batch model.tflite {data} --backend reference -o out.csv")
    table = np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=range(1, 5))
    np.testing.assert_array_equal(table, np.c_[many - few, many + few])


def test_inputs_that_do_not_pair_up_are_refused(cli):
    np.savez("uneven.npz", a=np.zeros((3, 2)), b=np.zeros((2, 2)))
    for name in "first/0", "first/1", "second/0", "second/2":
        Path(name).parent.mkdir(exist_ok=True)
        np.save(name, np.zeros(2))
    line = "batch model.tflite -o out.csv"
    assert "have [3, 2] samples" in cli(f"{line} uneven.npz", status=1)
    assert "differ: ('1.npy', '2.npy')" in cli(f"{line} first second", status=1)
    assert "missing input(s): 'b'" in cli(f"{line} first", status=1)


def test_each_row_of_a_table_is_a_sample(cli):
    saved(identity((1, 2), np.float32), "same.tflite")
    written(".", "rows.csv", "b,kind,a\n1.5,oak,2\n3,ash,4\n")
    cli("batch same.tflite rows.csv --columns a,b -o out.npy")
    assert np.load("out.npy").tolist() == [[2, 1.5], [4, 3]]


def test_the_first_sample_settles_a_dynamic_size(stack, tmp_path):
    model = interp.load(identity((1, None), np.float32), "reference")
    batch(model, stack[0], tmp_path / "out.npy", workers=1)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), stack[1])


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".npy"])
def test_an_interrupted_run_resumes(stack, tmp_path, suffix):
    model = interp.load(identity((1, 2), np.float32), "reference")
    np.save(tmp_path / "truth.npy", np.arange(300) % 2)
    options = {"workers": 1, "truth": tmp_path / "truth.npy"}
    whole, output, seen = tmp_path / f"whole{suffix}", tmp_path / f"out{suffix}", []
    expected = batch(model, stack[0], whole, **options)

    def interrupt(tally):
        if tally.done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        batch(model, stack[0], output, on_progress=interrupt, **options)
    assert not output.exists()
    with Path(f"{output}.part").open("ab") as part:
        part.write(b"half a recor")
    with pytest.raises(InputError, match="other options; delete it"):
        batch(model, stack[0], output, reading=Reading(decimal=","), **options)
    assert batch(model, stack[0], output, on_progress=seen.append, **options) == expected
    assert seen[0].done == 128
    assert output.read_bytes() == whole.read_bytes()
    assert list(tmp_path.glob("out*")) == [output]


KILLED_SCRIPT = """
import os, signal, sys, time
import interp
from interp.tools.batch import batch

def die(tally):
    if tally.done == 64:
        time.sleep(1.1)
    if tally.done == 192:
        os.kill(os.getpid(), signal.SIGKILL)

model = interp.load("same.tflite", "reference")
batch(model, sys.argv[1], "out.npy", workers=2, on_progress=die)
"""


def test_a_killed_run_leaves_no_worker_and_resumes(cli, stack):
    saved(identity((1, 2), np.float32), "same.tflite")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    # The pipes close only when the workers, which inherit them, are gone too.
    command = [sys.executable, "-c", KILLED_SCRIPT, stack[0]]
    killed = subprocess.run(command, env=environment, capture_output=True, timeout=120)
    assert killed.returncode == -signal.SIGKILL
    seen = []
    model = interp.load("same.tflite", "reference")
    batch(model, stack[0], "out.npy", workers=1, on_progress=seen.append)
    assert seen[0].done >= 128
    np.testing.assert_array_equal(np.load("out.npy"), stack[1])
