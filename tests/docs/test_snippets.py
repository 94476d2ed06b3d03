"""Each block of each page runs as it is pasted, in a process and a folder of its own.

A block's language says what it is, and the tables below hold the only exceptions.
"""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import tomllib
from pathlib import Path

import pytest

from tests.docs.pages import PAGES, blocks_of

NOT_RUN = {"text", "mermaid"}
INSTALL = (
    r"python3[.\d]* -m venv \.venv && \.venv/bin/pip install [^&]*&& "  # what follows it is run
)
SKIPPED = {
    r"\bpytest\b|\.ci/run": "it runs these tests",
    r"\b(pip|apt-get) install\b(?!.*&&)": "it installs packages",
    r"\bbenchmarks[./]": "it is a benchmark, which takes minutes and outside models",
    r"\bgcc\b|wasm-ld|#include": "tests/devices/test_recipes.py runs it",
}
HEAVY = r"import torch|\bdask\b"
# A block that is meant for a source file runs within it. The key is a part of its text.
PASTED_INTO = {
    "def tanh_shrink": "cker.activations",
    "def prepare_tanh_shrink": "interp.ops.unary",
    "def test_tanh_shrink": "tests.conformance.test_unary",
    "def drop_sign": "interp.passes.rules.arithmetic",
    "def test_drop_sign": "tests.passes.rules.test_arithmetic",
    'Target("': "interp.codegen.target",
    "@converts": "interp.passes.importing.onnx.elementwise",
}

BLOCKS = [block for page in PAGES for block in blocks_of(page) if block.language not in NOT_RUN]


def home_of(block):
    return next((module for key, module in PASTED_INTO.items() if key in block.text), None)


def case(block):
    skips = (pytest.mark.skip(why) for rule, why in SKIPPED.items() if re.search(rule, block.text))
    heavy = [pytest.mark.heavy] if re.search(HEAVY, block.text) else []
    return pytest.param(block, id=str(block), marks=[*skips, *heavy])


def run(*command):
    """Whatever it leaves in the background is stopped."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)
        try:
            status = process.wait(300)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        log.seek(0)
        assert status == 0, log.read()


def run_python(source):
    Path("snippet.py").write_text(source, encoding="utf-8")
    run("python", "snippet.py")


def with_free_port(script):
    """The pages' port for Dask may belong to someone else here."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return script.replace("8786", str(server.getsockname()[1]))


@pytest.mark.parametrize("block", [case(block) for block in BLOCKS if not home_of(block)])
def test_it_runs(block, checkout):
    match block.language:
        case "sh":
            script = with_free_port(re.sub(INSTALL, "", block.text))
            run("bash", "-eo", "pipefail", "-c", script)
        case "python":
            run_python(block.text)
        case "toml":
            assert tomllib.loads(block.text)
        case _:
            pytest.fail(f"mark the block as sh, python, toml or one of {NOT_RUN}")


@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS if home_of(block)}))
def test_what_is_meant_for_source_files_works_there(page, checkout):
    lines = []
    for block in filter(home_of, blocks_of(page)):
        calls = "".join(f"{name}()\n" for name in re.findall(r"def (test_\w+)", block.text))
        lines += [f"import {home_of(block)} as home", f"exec({block.text + calls!r}, vars(home))"]
    run_python("\n".join(lines))
