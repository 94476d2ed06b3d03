"""Real models that LiteRT's reference kernels cannot run, against whatever can."""

import wave

import numpy as np
import pytest

import interp
from interp.formats import read_model
from tests.conformance.harness import assert_gives, assert_same, is_native, random_inputs
from tests.conformance.micro import run_micro

FRAME, STRIDE, FRAMES = 480, 320, 49


def frames_of(path):
    with wave.open(str(path)) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
    return [samples[None, start : start + FRAME] for start in range(0, FRAMES * STRIDE, STRIDE)]


def only_output(model, *inputs):
    [output] = model.run(*inputs).values()
    return output


@pytest.mark.parametrize("backend", ["reference", "native"])
def test_micro_speech_hears_yes(models, backend):
    preprocessor, classifier = (
        interp.load(models / "real" / f"micro_speech_{name}.tflite", backend)
        for name in ("audio_preprocessor_int8", "int8")
    )
    rows = [only_output(preprocessor, x) for x in frames_of(models / "inputs" / "yes_1000ms.wav")]
    scores = only_output(classifier, np.concatenate(rows))
    assert scores.tolist() == [[-128, -128, 127, -128]]


@pytest.mark.parametrize("form", ["int8", "f32"])
def test_the_audio_preprocessor(models, form):
    content = (models / "real" / f"micro_speech_audio_preprocessor_{form}.tflite").read_bytes()
    feeds = [[frame] for frame in frames_of(models / "inputs" / "no_1000ms.wav")[10:30]]
    assert is_native(content)
    assert_gives(content, feeds, run_micro(content, 1, *feeds))


@pytest.mark.parametrize("name", ["real/person_detect_int8", "small/tflm_keyword_scrambled_8bit"])
def test_against_tflite_micro(models, name):
    content, rng = (models / f"{name}.tflite").read_bytes(), np.random.default_rng(0)
    feeds = [random_inputs(rng, read_model(content)) for _ in range(6)]
    model = interp.load(content)
    for feed, [expected] in zip(feeds, run_micro(content, 1, *feeds)):
        assert_same(only_output(model, *feed), expected)


@pytest.mark.parametrize(
    "name",
    [
        "add0",
        "conv11",
        "conv15",
        "conv20",
        "pad12",
        "quantize0",
        "quantize1",
        "strided_slice12",
        "sub0",
        "transpose_conv4",
    ],
)
def test_against_stored_answers(models, name):
    def stored(role, port):
        [path] = (models / "inputs" / "golden").glob(f"tflm_seanet_{name}_{role}_*.csv")
        return np.loadtxt(path, port.dtype, delimiter=",")

    model = interp.load(models / "small" / f"tflm_seanet_{name}.tflite")
    feed = [stored(f"input{n}", port).reshape(port.shape) for n, port in enumerate(model.inputs)]
    assert_same(only_output(model, *feed).ravel(), stored("golden", model.outputs[0]))


def test_a_circle_loop_with_a_tensorflow_operator(models):
    model = interp.load(models / "small" / "one_while_000.circle")
    condition, _ = model.module.main.operations[0].subgraphs()
    [looping] = (tensor.data for tensor in condition.tensors() if tensor.is_constant)
    # It goes round once if its counter starts at this value, and otherwise not at all.
    x = np.ones((2, 3), np.float32)
    assert only_output(model, looping, x) != looping
    assert only_output(model, looping + 7, x) == looping + 7
