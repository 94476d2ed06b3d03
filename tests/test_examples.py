import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import interp
from tests.conformance.harness import assert_gives, random_array, run_litert
from tests.importing.checks import assert_close

ROOT = Path(__file__).parents[1]


def test_the_command_recognises_the_example_digit():
    command = "-m interp run examples/digits.tflite examples/digit.npy --dequantize --json"
    printed = subprocess.check_output([sys.executable, *command.split()], cwd=ROOT)
    [output] = json.loads(printed)["outputs"]
    assert output["values"][0][2] > 0.9


def test_the_float_and_onnx_models_are_the_same_network():
    image = np.load(ROOT / "examples/digit.npy")
    [scores] = interp.load(ROOT / "examples/digits_float.tflite", "reference").run(image).values()
    onnx_model = interp.load(ROOT / "examples/digits.onnx", "reference")
    assert_close(onnx_model.run(np.moveaxis(image, -1, 1)), [scores])
    assert scores.argmax() == 2


def test_the_example_model_agrees_with_litert():
    content = (ROOT / "examples" / "digits.tflite").read_bytes()
    feeds = [
        [random_array(np.random.default_rng(seed), (1, 8, 8, 1), np.int8)] for seed in range(9)
    ]
    assert_gives(content, feeds, run_litert(content, *feeds))
