import errno
import json
import os
import subprocess
import sys
from unittest import mock

import pytest
from click.testing import CliRunner

import interp
from interp.cli import main
from interp.formats import write_tflite
from interp.runtime import cache, code
from tests.runtime.small_models import affine

SCRIPT = """
import sys, interp
from interp.runtime import code
compile_object, compiled = code.compile_object, []
code.compile_object = lambda *arguments: compiled.append(1) or compile_object(*arguments)
model = interp.load(sys.argv[1])
exec(sys.argv[2])
print(model.run([0.0, 1, 2, 3])["y"].tolist(), len(compiled))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("INTERP_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("INTERP_CACHE_MB", "1")
    return tmp_path / "cache"


@pytest.fixture
def start(tmp_path):
    """Starts a process that loads a model, executes `setup`, and runs the model."""
    path = tmp_path / "model.tflite"
    path.write_bytes(write_tflite(affine()))
    command = [sys.executable, "-c", SCRIPT, path]
    return lambda setup="", **variables: subprocess.Popen(
        [*command, setup],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | variables,
    )


def compilations(process):
    answer, _, count = process.communicate()[0].rpartition(" ")
    assert answer == "[[1.0, 3.0, 5.0, 7.0]]"
    return int(count)


def test_processes_share_code_unless_it_is_damaged_or_for_another_target(start, folder):
    crowd = [start("print(flush=True); input()") for _ in range(8)]
    for process in crowd:
        process.stdout.readline()
    for process in crowd:  # all are ready, and now compile at once
        print(file=process.stdin, flush=True)
    assert sum(map(compilations, crowd))
    assert compilations(start()) == 0
    [entry] = folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert compilations(start()) == 1
    assert compilations(start(INTERP_TARGET="portable")) == 1


def test_a_full_disk_costs_only_time_and_is_left_no_fuller(start, folder):
    pytest.importorskip("resource")
    fill = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert compilations(start(fill, PYTHONDONTWRITEBYTECODE="1")) == 1
    assert not list(folder.iterdir())


def test_a_read_only_cache_is_read_and_not_written(folder):
    """Permissions do not bind a superuser, so the system's calls are made to fail."""
    cache.write("a", b"content")
    refuse = mock.Mock(side_effect=OSError(errno.EROFS, "Read-only file system"))
    with (
        mock.patch.multiple(os, open=refuse, utime=refuse, mkdir=refuse),
        mock.patch.object(code.CODE, "_loaded", {}),
    ):
        assert cache.read("a") == b"content"
        assert interp.load(affine()).run([0.0, 1, 2, 3])["y"].tolist() == [[1, 3, 5, 7]]
    assert [path.name for path in folder.iterdir()] == ["a.entry"]


def test_an_entry_from_another_version_is_not_read(monkeypatch):
    cache.write(cache.key_of("code", b"kernel"), b"content")
    monkeypatch.setattr(cache, "_source_fingerprint", lambda: b"another version")
    assert cache.read(cache.key_of("code", b"kernel")) is None


@pytest.mark.parametrize("damage", [lambda b: b[:-1], lambda b: b[:-1] + b"!", lambda b: b""])
def test_a_damaged_entry_is_not_read(folder, damage):
    cache.write("a", b"content")
    assert cache.read("a") == b"content"
    (folder / "a.entry").write_bytes(damage((folder / "a.entry").read_bytes()))
    assert cache.read("a") is None


def test_an_entry_under_another_name_is_not_read(folder):
    cache.write("a", b"content")
    (folder / "a.entry").rename(folder / "b.entry")
    assert cache.read("b") is None


def test_it_is_private_and_trusts_nothing_that_others_can_write(folder):
    cache.write("a", b"content")
    assert [path.stat().st_mode & 0o077 for path in (folder, folder / "a.entry")] == [0, 0]
    (folder / "a.entry").chmod(0o666)
    assert cache.read("a") is None
    (folder / "a.entry").chmod(0o600)
    folder.chmod(0o777)
    cache.write("b", b"content")
    assert cache.read("a") is None
    assert not (folder / "b.entry").exists()


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.touch()
    cache.write("a", b"content")
    assert cache.read("a") is None


def test_the_least_recently_used_entries_make_room(folder):
    for age, key in enumerate("abc"):
        cache.write(key, bytes(300_000))
        os.utime(folder / f"{key}.entry", (age, age))
    cache.read("a")
    cache.write("d", bytes(300_000))
    assert [key for key in "abcd" if cache.read(key)] == ["a", "c", "d"]


def test_the_command_shows_and_clears_it_and_deletes_nothing_else(folder):
    cache.write("a", bytes(100))
    (folder / "notes.txt").touch()

    def report(*options):
        return json.loads(CliRunner().invoke(main, ["cache", "--json", *options]).output)

    assert (report()["entries"], report()["bytes"]) == (1, 132)
    assert report("--clear")["entries"] == 0
    assert [path.name for path in folder.iterdir()] == ["notes.txt"]
