"""A real scheduler and two real workers, on loopback."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import interp
from interp.tools.batch import batch
from interp.tools.media.options import Reading
from tests.tools.samples import written

distributed = pytest.importorskip("distributed", reason="needs the test-heavy extra")
pytestmark = pytest.mark.heavy

ROOT = Path(__file__).parents[2]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def dask(folder, *arguments):
    command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", "dask.json"]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DASK_TEMPORARY_DIRECTORY": str(folder)}
    environment["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "8s"  # spent on the dead worker
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cluster(tmp_path):
    """Its address and its workers. Should the test die, they stop by themselves."""
    folder = tmp_path / "cluster"
    folder.mkdir()
    worker = ["worker", "--no-nanny", "--nthreads", "2", "--death-timeout", "60"]
    with (
        dask(folder, "scheduler", "--port", "0", "--idle-timeout", "120s"),
        dask(folder, *worker) as first,
        dask(folder, *worker) as second,
        distributed.Client(scheduler_file=str(folder / "dask.json"), timeout=60) as client,
    ):
        client.wait_for_workers(2, timeout=60)
        yield client.scheduler.address, [first, second]


def test_a_worker_that_is_killed_loses_nothing(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, so relative paths mean nothing to them
    Path("digits").mkdir()
    for number, pixels in enumerate(
        np.random.default_rng(0).integers(0, 256, (1500, 8, 8), np.uint8)
    ):
        Image.fromarray(pixels).save(f"digits/{number:04}.png")
    written("digits", "0700.png", "damaged")
    written(".", "labels.txt", "\n".join("abcdefghij"))
    model = interp.load(ROOT / "examples" / "digits.tflite", threads=1)
    options = {"labels": "labels.txt", "reading": Reading(range=(0, 1))}

    def kill_one(tally):
        if tally.done > 200:
            workers[0].kill()

    tally = batch(model, "digits", "far.csv", scheduler=address, on_progress=kill_one, **options)
    assert tally == batch(model, "digits", "near.csv", workers=1, **options)
    assert (tally.done, len(tally.failures)) == (1500, 1)
    assert Path("far.csv").read_bytes() == Path("near.csv").read_bytes()
    assert workers[0].wait(10) < 0
    assert workers[1].poll() is None
