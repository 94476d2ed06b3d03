import mmap
import pickle
import tempfile

import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.ir import Tensor, paging

WEIGHTS = np.arange(64 * 64, dtype=np.float32).reshape(64, 64) % 7
ROWS = np.int32([3, 60])


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A model that reads its weights both packed and as they are, and counts as large."""
    monkeypatch.setattr(paging, "_LEAST_PAGED_BYTES", 0)
    builder = interp.Builder()
    rows = builder.op("GATHER", WEIGHTS, builder.input("rows", (None,), np.int32))
    module = builder.module(builder.op("FULLY_CONNECTED", rows, WEIGHTS))
    module.attachments["labels.txt"] = b"one"
    (tmp_path / "model.tflite").write_bytes(write_tflite(module))
    return tmp_path / "model.tflite"


def assert_right(outputs, rows):
    np.testing.assert_array_equal(list(outputs.values())[-1], WEIGHTS[rows] @ WEIGHTS.T)


@pytest.mark.parametrize("keeps_size", [False, True])
def test_a_model_outlives_any_change_to_its_file(path, keeps_size):
    model = interp.load(path)
    assert_right(model.run(ROWS), ROWS)
    path.write_bytes(bytes(path.stat().st_size * keeps_size))
    more = np.arange(50, dtype=np.int32)
    for call in (model.run, model.trace, pickle.loads(pickle.dumps(model)).run):
        assert_right(call(more), more)
    assert model.module.attachments == {"labels.txt": b"one"}


def test_with_nowhere_for_a_copy_the_file_is_read_into_memory(path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(path.parent / "missing"))
    assert paging.read_file(path) == path.read_bytes()


def test_a_users_own_mapping_keeps_its_pages():
    data = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE, access=mmap.ACCESS_COPY), np.uint8)
    data[...] = 7
    paging.page_out([Tensor.constant("mapped", data)])
    assert (data == 7).all()
