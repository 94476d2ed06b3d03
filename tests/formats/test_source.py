import io
import json
import zipfile

import pytest

import interp
from interp.errors import ModelError
from interp.formats import read_model, write_circle, write_tflite
from interp.formats.archive import append_zip
from interp.tools.answers import meanings_of
from tests.ir.samples import chain
from tests.tools.samples import with_metadata


def package(root="", **manifest):
    fields = {"models": ["./m.circle"], "model-types": ["circle"]} | manifest
    files = {"metadata/MANIFEST": json.dumps(fields).encode(), "m.circle": write_circle(chain())}
    return {root + name: data for name, data in files.items()}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><html>", "web page"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (b"\x93NUMPY\x01\x00", "NumPy array"),
        (b"some\x1b[0m text", r"bytes 4 to 8 are b'\\x1b"),
        (append_zip(b"", {"a": b""}), "a zip without"),
        (b"PK\x03\x04 and no more", "bad zip"),
    ],
)
def test_what_is_no_model_is_named(content, cause, tmp_path):
    (tmp_path / "model.tflite").write_bytes(content)
    with pytest.raises(ModelError, match=rf"model\.tflite: .*{cause}"):
        read_model(tmp_path / "model.tflite")


def test_a_missing_file_and_a_plain_folder(tmp_path):
    with pytest.raises(ModelError, match="absent: No such file"):
        read_model(tmp_path / "absent")
    with pytest.raises(ModelError, match="a folder without"):
        read_model(tmp_path)


@pytest.mark.parametrize("root", ["", "package/"])
def test_an_nnpackage_zipped_and_as_a_folder(root, tmp_path):
    content = append_zip(b"", package(root))
    zipfile.ZipFile(io.BytesIO(content)).extractall(tmp_path)
    for source in content, tmp_path / root:
        assert [operation.kind for operation in read_model(source).main.operations] == [
            "ADD",
            "MUL",
        ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (package(models=["../m.circle"]), "leads out of its folder"),
        (package(models=["other"]), "not in the package"),
        (package(models=[]), "lists no models"),
        (package(**{"model-connect": [{}]}), "several models"),
        (package() | {"metadata/MANIFEST": b"{"}, "not JSON"),
        (package() | {"..\\x": b""}, "leads out of its folder"),
    ],
)
def test_a_bad_nnpackage(files, message):
    with pytest.raises(ModelError, match=message):
        read_model(append_zip(b"", files))


def test_attachments_cannot_expand_without_limit():
    stream = io.BytesIO(write_tflite(chain()))
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(100_000))
    with pytest.raises(ModelError, match=r"attached files: .* more than the limit"):
        interp.load(stream.getvalue(), limits=interp.Limits(unpacked_bytes=1000))


def test_labels_never_vanish_from_a_file_that_is_cut_short():
    module = with_metadata(chain(), outputs=[{"files": [{"name": "labels.txt", "type": 2}]}])
    bare = write_tflite(module)
    content = append_zip(bare, {"labels.txt": b"cat\ndog"})
    for size in range(len(bare) + 10, len(content)):
        with pytest.raises(ModelError, match=r"attached files: .* may be truncated"):
            read_model(content[:size])
    # Some tools drop the zip whole. Such a model runs, as it does in LiteRT.
    with pytest.raises(interp.Error, match=r"'labels\.txt', which is not attached"):
        meanings_of(interp.load(bare))
