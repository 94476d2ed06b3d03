"""What an exported library promises the program that links it."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import interp
from interp import Builder
from interp.formats import write_tflite
from interp.ir import Signature
from interp.tools.export import export_model
from tests.conformance.resources import accumulator
from tests.conformance.single import build, fed
from tests.devices.boards import BOARDS, bare_metal, call, link, require_tools, write_files

pytestmark = pytest.mark.devices

DIGITS = Path(__file__).parents[2] / "examples" / "digits.tflite"
C_DEVICES = ["x86_64", "aarch64", "cortex-m4", "cortex-m55"]
HOSTILE = '*/ "\\\n#error ??/ `${x}` </script> \u2028é%s7'


def program(device, folder, body, *names):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    (folder / "main.c").write_text(f"#include <stdio.h>\n{includes}int main(void) {{{body}}}\n")
    return link(device, folder, ["main.c", *(f"{name}.o" for name in names)])


@pytest.mark.parametrize("device", C_DEVICES)
def test_two_models_link_together_and_keep_their_state_in_their_arenas(device, tmp_path):
    for name in ("first", "second"):
        write_files(export_model(write_tflite(accumulator()), device, name), tmp_path)
    body = """
        static _Alignas(64) char a[FIRST_ARENA_SIZE], b[SECOND_ARENA_SIZE];
        first_init(a), second_init(b);
        for (int turn = 0; turn < 3; turn++) {
            if (turn == 2) first_init(a);
            for (int i = 0; i < 2; i++) first_input_0(a)[i] = 1, second_input_0(b)[i] = 5;
            first_run(a), second_run(b);
            printf("%d %d ", (int)first_output_0(a)[0], (int)second_output_0(b)[1]);
        }"""
    assert call(program(device, tmp_path, body, "first", "second")) == b"1 2 2 7 1 12 "


@pytest.mark.parametrize("device", C_DEVICES)
def test_it_needs_no_library_and_has_no_writable_data(device, tmp_path):
    require_tools(device)
    write_files(export_model(DIGITS, device), tmp_path)
    binutils = BOARDS[device].compiler[0].removesuffix("gcc")
    needed = call([f"{binutils}nm", "-uj", "model.o"], tmp_path).decode().split()
    assert all(name in ("memcpy", "memset") or name.startswith("__aeabi_") for name in needed)
    _, data, zeros, *_ = call([f"{binutils}size", "model.o"], tmp_path).splitlines()[1].split()
    assert (data, zeros) == (b"0", b"0")


def test_a_microcontroller_object_links_with_soft_floats_too(tmp_path, monkeypatch):
    monkeypatch.setitem(BOARDS, "cortex-m4", bare_metal("cortex-m4", "mps2-an386", "softfp"))
    write_files(export_model(write_tflite(accumulator()), "cortex-m4"), tmp_path)
    command = link("cortex-m4", tmp_path)
    totals = call(command, data=np.float32([10, 20, 0, 0]).tobytes())
    assert totals == np.float32([1, 2, 11, 22]).tobytes()


@pytest.mark.parametrize("device", BOARDS)
def test_a_bad_index_and_a_short_input_are_reported(device, tmp_path):
    module, _ = build("GATHER", np.float32([5, 6, 7]), fed([0], np.int32))
    write_files(export_model(module, device), tmp_path)
    command = link(device, tmp_path)
    assert call(command, data=np.int32(2).tobytes()) == np.float32(7).tobytes()
    short = (b"", b"input 0: expected" if device == "wasm32" else b"ends too soon")
    for data, message in [*((np.int32(i).tobytes(), b"fault") for i in (3, -1)), short]:
        done = subprocess.run(command, input=data, capture_output=True, timeout=60)
        assert (done.returncode, done.stdout, message in done.stderr) == (1, b"", True)


def hostile_model():
    builder = Builder()
    x = builder.input("x", (2, 3), np.int8, interp.Quantization.of(0.1, -7))
    module = builder.module(builder.op("RELU", x))
    module.signatures = [Signature("main", module.main, {HOSTILE: 0}, {"y": 0})]
    return module


def test_the_header_describes_a_port_and_keeps_its_name_as_text(tmp_path):
    write_files(export_model(hostile_model(), "x86_64"), tmp_path)
    body = """
        int shape[MODEL_INPUT_0_RANK] = MODEL_INPUT_0_SHAPE;
        printf("%s|%d %d %d", MODEL_INPUT_0_NAME, shape[0], shape[1], MODEL_INPUT_0_SIZE);
        printf(" %d %d", MODEL_INPUT_0_SCALE == 0.1f, 1-MODEL_INPUT_0_ZERO_POINT);"""
    assert call(program("x86_64", tmp_path, body, "model")).decode() == f"{HOSTILE}|2 3 6 1 8"


def test_the_loader_describes_a_port_and_keeps_its_name_as_text(tmp_path):
    require_tools("wasm32")
    export = export_model(hostile_model(), "wasm32")
    write_files(export, tmp_path)
    script = "import('./model.mjs').then((model) => console.log(JSON.stringify(model.inputs)))"
    [port] = json.loads(call(["node", "-e", script], tmp_path))
    assert (port["name"], port["shape"], port["zeroPoint"]) == (HOSTILE, [2, 3], -7)
    assert b"</script" not in export.files["model.mjs"]
