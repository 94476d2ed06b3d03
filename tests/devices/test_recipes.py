"""The shell recipes of docs/devices.md, as they are written."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import interp
from tests.devices.boards import call, require_tools

pytestmark = pytest.mark.devices

ROOT = Path(__file__).parents[2]
SETUP, *RECIPES = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "devices.md").read_text(), re.S)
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
