from pathlib import Path

import pytest

from interp.formats import read_model, write_tflite
from tests.passes.nets import build, kinds


def save(make):
    Path("in.tflite").write_bytes(write_tflite(build(make)))


@pytest.fixture
def fusable(cli):
    save(lambda n: n.RELU(n.ADD(n.x(2), n.x(2))))


@pytest.mark.parametrize(("name", "identifier"), [("o.tflite", b"TFL3"), ("o.circle", b"CIR0")])
def test_writes_the_format_of_the_name_and_says_what_was_done(cli, fusable, name, identifier):
    assert "fuse_activation 1" in cli(f"optimize in.tflite -o {name}")
    assert Path(name).read_bytes()[4:8] == identifier
    assert kinds(read_model(name)) == ["ADD"]


def test_skips_dumps_and_prints_json(cli, fusable):
    document = cli("optimize in.tflite -o o.tflite --skip fuse --dump steps/all --json")
    names = [each["name"] for each in document["passes"]]
    assert "fuse" not in names
    assert (document["operations_before"], document["operations_after"]) == (2, 2)
    dumps = sorted(Path("steps/all").iterdir())
    assert [path.stem[3:] for path in dumps] == names
    assert "RELU" in dumps[-1].read_text()


def test_names_the_operators_that_only_interp_runs(cli):
    save(lambda n: n.BATCH_NORM(n.x(2, 3), n.variable((3,)), n.variable((3,)), training=True))
    assert cli("optimize in.tflite -o o.tflite --json")["own_operators"] == {"BATCH_NORM": 1}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("in.tflite -o o.onnx", 2, ".tflite or .circle"),
        ("in.tflite -o o.tflite --skip nothing", 1, "no pass or rule 'nothing'"),
        ("a.npy -o o.tflite", 1, "Error"),
        ("in.tflite -o missing/o.tflite", 1, "cannot write"),
        ("in.tflite -o o.tflite --dump a.npy/steps", 1, "cannot make"),
    ],
)
def test_a_failure_writes_nothing(cli, fusable, arguments, status, message):
    assert message in cli(f"optimize {arguments}", status)
    assert not list(Path().glob("o.*"))
