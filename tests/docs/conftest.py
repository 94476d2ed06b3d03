import os
import shlex
import shutil
import sys

import pytest

from tests.docs.pages import ROOT
from tests.docs.stand_ins import write_stand_ins


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "examples", folder / "examples")
    write_stand_ins(folder)
    (folder / ".venv/bin").mkdir(parents=True)
    for name, arguments in {"python": "", "interp": "-m interp", "dask": "-m dask"}.items():
        script = folder / ".venv/bin" / name
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        script.chmod(0o755)
    return folder


@pytest.fixture
def checkout(_template, tmp_path, monkeypatch):
    """The working folder is a reader's: the examples, files of their own, and an active `.venv`."""
    folder = shutil.copytree(_template, tmp_path / "checkout")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", str(folder / ".venv/bin"), prepend=os.pathsep)
    return folder
