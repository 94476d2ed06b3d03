"""The recipes of docs/devices.md, as they are written."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import interp
from interp.tools.export import export_model
from tests.devices.boards import STRICT_C, call, require_tools, write_files
from tests.docs.pages import ROOT, blocks_of

pytestmark = pytest.mark.devices

BLOCKS = blocks_of("docs/devices.md")
[SETUP] = (block.text for block in BLOCKS if "tofile" in block.text)
[LIBRARY] = (block.text for block in BLOCKS if block.language == "c")
RECIPES = [block.text for block in BLOCKS if "--target" in block.text and "digit.bin" in block.text]
BY_DEVICE = {re.search(r"--target (\S+)", recipe)[1]: recipe for recipe in RECIPES}
BY_DEVICE["cortex-m55"] = (
    BY_DEVICE["cortex-m4"].replace("cortex-m4", "cortex-m55").replace("mps2-an386", "mps3-an547")
)


@pytest.mark.parametrize("device", BY_DEVICE)
def test_it_prints_the_reference_scores(device, tmp_path, monkeypatch):
    require_tools(device)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    script = 'interp() { python -m interp "$@" >&2; }\n' + SETUP + BY_DEVICE[device]
    printed = call(["bash", "-eo", "pipefail", "-c", script], tmp_path)
    model = interp.load(ROOT / "examples" / "digits.tflite", backend="reference")
    [scores] = model.run(np.fromfile(tmp_path / "digit.bin", np.int8).reshape(8, 8, 1)).values()
    assert list(map(int, printed.split())) == scores.ravel().tolist()


def test_the_c_snippet_compiles(tmp_path):
    require_tools("cortex-m4")
    write_files(export_model(ROOT / "examples" / "digits.tflite", "cortex-m4"), tmp_path)
    (tmp_path / "snippet.c").write_text(LIBRARY)
    call(["arm-none-eabi-gcc", *STRICT_C, "-c", "snippet.c"], tmp_path)
