"""Real models on every device: their answers, and the memory that a microcontroller needs."""

import functools

import numpy as np
import pytest

from interp.formats import read_model, write_tflite
from interp.tools.export import export_model
from tests.conformance.harness import assert_export_gives, random_inputs, run_litert
from tests.devices.boards import BOARDS, HERE, MICROCONTROLLERS, call, link, write_files

pytestmark = pytest.mark.devices

INTEGER_MODELS = [
    "mlperf_kws_int8",
    "mlperf_vww_int8",
    "mlperf_resnet8_int8",
    "mlperf_resnet_large_int8",
    "mlperf_ad01_int8",
    "mlperf_streaming_wakeword_int8",
    "person_detect_int8",
    "microwakeword_v2_okay_nabu_int8",
]
FLOAT_MODELS = [
    "mlperf_vww_f32",
    "mlperf_resnet8_f32",
    "mlperf_resnet_large_f32",
    "mlperf_ad01_f32",
]
# The arena that TFLite Micro's Python package reports for each.
MICRO_ARENAS = {
    "mlperf_kws_int8": 24_272,
    "mlperf_vww_int8": 103_680,
    "mlperf_resnet8_int8": 55_984,
    "mlperf_ad01_int8": 3_984,
}


@functools.cache
def case(path):
    """The model, its feeds and LiteRT's answers.

    Noise may always get the same score, so what the last layer reads is made an output too.
    """
    module, rng = read_model(path), np.random.default_rng(0)
    graph = module.main
    layers = [op for op in graph.operations if op.kind in ("FULLY_CONNECTED", "CONV_2D")]
    graph.outputs.append(layers[-1].inputs[0])
    runs = 40 if "microwakeword" in path.name else 2
    content, feeds = write_tflite(module), [random_inputs(rng, module) for _ in range(runs)]
    expected = run_litert(content, *feeds)
    assert (expected[0][-1] != expected[-1][-1]).any()
    return content, feeds, expected


@pytest.mark.parametrize("device", BOARDS)
@pytest.mark.parametrize("name", INTEGER_MODELS)
def test_integer_models_give_the_same_bytes(models, name, device):
    assert_export_gives(device, *case(models / "real" / f"{name}.tflite"))


@pytest.mark.parametrize("device", ["x86_64", "aarch64", "wasm32"])
@pytest.mark.parametrize("name", FLOAT_MODELS)
def test_float_models_agree(models, name, device):
    assert_export_gives(device, *case(models / "real" / f"{name}.tflite"))


@pytest.mark.parametrize("device", MICROCONTROLLERS)
@pytest.mark.parametrize("name", MICRO_ARENAS)
def test_ram_is_as_reported_and_at_most_half_of_tflite_micros(models, name, device, tmp_path):
    export = export_model(models / "real" / f"{name}.tflite", device)
    assert export.ram_bytes <= MICRO_ARENAS[name] / 2
    write_files(export, tmp_path)
    output = call(link(device, tmp_path, [HERE / "probe.c", "model.o"], ["-I."]))
    depth, strays = map(int, output.split())
    assert (0 < depth <= export.stack_bytes, strays) == (True, 0)
    loaded = call(["arm-none-eabi-size", "model.o"], tmp_path).splitlines()[1].split()
    assert list(map(int, loaded[:3])) == [export.flash_bytes, 0, 0]
