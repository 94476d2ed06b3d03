"""The conformance tests' models, which between them have every operator, kept in a folder."""

import hashlib
import os
import pickle
from pathlib import Path

import pytest

FOLDER = os.environ.get("INTERP_CORPUS")


def keep(content, feed):
    """Under the name of the test that is running."""
    if FOLDER and isinstance(content, bytes):
        test = os.environ["PYTEST_CURRENT_TEST"].partition("::")[2].partition("[")[0].split()[0]
        path = Path(FOLDER, f"{hashlib.sha256(content).hexdigest()[:8]}-{test}.tflite")
        path.write_bytes(content)
        path.with_suffix(".feed").write_bytes(pickle.dumps(feed))


def corpus():
    """Each model's file and inputs by name, in an order that mixes the tests."""
    if not FOLDER:
        pytest.skip("INTERP_CORPUS does not name a folder")
    return {
        path.stem: (path.read_bytes(), pickle.loads(path.with_suffix(".feed").read_bytes()))
        for path in sorted(Path(FOLDER).glob("*.tflite"))
    }
