import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from interp import Builder
from interp.cli import main
from interp.formats import write_tflite
from interp.ir import Signature


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command line in a folder with a model of `a - b` and `a + b`, and inputs for it."""
    monkeypatch.chdir(tmp_path)
    builder = Builder()
    a, b = builder.input("a", (None, 2)), builder.input("b", (None, 2))
    module = builder.module(builder.op("SUB", a, b), builder.op("ADD", a, b))
    module.signatures = [
        Signature("both", module.main, {"a": 0, "b": 1}, {"difference": 0, "sum": 1}),
        Signature("renamed", module.main, {"x=y": 0, "file": 1}, {"../up": 0, "\x1b[2J": 1}),
    ]
    module.description = "\x1b]0;title\x07"
    Path("model.tflite").write_bytes(write_tflite(module))
    np.save("a.npy", np.float32([[5, 7]]))
    np.save("b.npy", np.float32([[1, 2]]))

    def invoke(line, status=0):
        # With colour on, click leaves escape sequences as they are.
        result = CliRunner().invoke(main, line, catch_exceptions=False, color=True)
        assert result.exit_code == status, result.output
        if status:
            return result.stderr
        if "--json" in line:
            return json.loads(result.stdout, parse_constant=pytest.fail)
        return result.stdout

    return invoke
