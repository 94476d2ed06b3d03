"""Real models on every device: their answers, and the memory that a microcontroller needs."""

import functools

import numpy as np
import pytest

from interp.formats import read_model, write_tflite
from interp.tools.export import export_model
from tests.conformance.harness import assert_export_gives, random_inputs, run_litert
from tests.devices.boards import BOARDS, MICROCONTROLLERS, call, link, write_files

pytestmark = pytest.mark.devices

# Prints how deep a run goes into the stack, and how many bytes it changes outside its arena.
PROBE = r"""
#include <stdio.h>
#include <string.h>

#include "model.h"

enum { MARGIN = 4096, PAINT = 0xA5 };

static _Alignas(MODEL_ARENA_ALIGNMENT) unsigned char memory[MARGIN + MODEL_ARENA_SIZE + MARGIN];

int main(void) {
    memset(memory, PAINT, sizeof memory);
    volatile unsigned char *top;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= MARGIN; i++) top[-i] = PAINT;
    int status = model_init(memory + MARGIN) | model_run(memory + MARGIN);
    int depth = MARGIN, strays = 0;
    while (depth && top[-depth] == PAINT) depth--;
    for (int i = 0; i < MARGIN; i++)
        strays += (memory[i] != PAINT) + (memory[sizeof memory - 1 - i] != PAINT);
    printf("%d %d\n", depth, strays);
    return status;
}
"""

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
    (tmp_path / "probe.c").write_text(PROBE)
    output = call(link(device, tmp_path, ["probe.c", "model.o"], ["-I."]))
    depth, strays = map(int, output.split())
    assert (0 < depth <= export.stack_bytes, strays) == (True, 0)
    loaded = call(["arm-none-eabi-size", "model.o"], tmp_path).splitlines()[1].split()
    assert list(map(int, loaded[:3])) == [export.flash_bytes, 0, 0]
