import numpy as np
import pytest

from tests.conformance.single import (
    cases,
    conforms,
    dtypes,
    fails_to_run,
    fed,
    plain_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

NUMBERS = "float32 int8 uint8 int32 int64"
UNSORTED = " ".join(f"UNSORTED_SEGMENT_{name}" for name in ("SUM", "PROD", "MAX", "MIN"))


@dtypes(f"{NUMBERS} bool")
@seeded
def test_scatter_nd(dtype, rng):
    shape = random_shape(rng)
    depth = rng.integers(len(shape)) + 1
    indices = fed(rng.integers(0, shape[:depth], (2, 3, depth)), np.int32)
    conforms("SCATTER_ND", indices, plain_operand(rng, (2, 3, *shape[depth:]), dtype), shape)


@dtypes(NUMBERS)
@seeded
def test_sparse_to_dense(dtype, rng):
    shape = random_shape(rng)
    indices = rng.integers(0, shape, (4, len(shape)))
    values, default = (
        plain_operand(rng, (4,) * rng.integers(2), dtype),
        plain_operand(rng, (), dtype),
    )
    conforms("SPARSE_TO_DENSE", fed(indices), shape, values, default)
    conforms("SPARSE_TO_DENSE", fed(indices[:, 0]), shape[:1], values, default)


@dtypes("float32 float16 bool int8 int16 int32 int64")
@seeded
def test_dynamic_update_slice(dtype, rng):
    shape = np.array(random_shape(rng))
    x, update = plain_operand(rng, shape, dtype), plain_operand(rng, rng.integers(shape) + 1, dtype)
    conforms("DYNAMIC_UPDATE_SLICE", x, update, fed(rng.integers(-1, shape + 1)))


@dtypes(f"{NUMBERS} bool")
@pytest.mark.parametrize("axis", [-1, 0, 1])
def test_one_hot(dtype, axis):
    on, off = np.array([5, 0], dtype)
    conforms("ONE_HOT", fed([[0, 2, -1], [4, 3, 1]], np.int32), 4, on, off, axis=axis)


@dtypes(f"{NUMBERS} int16")
@seeded
def test_diagonals(dtype, rng):
    batch, rows, columns = random_shape(rng, 3)
    diagonal = plain_operand(rng, (batch, min(rows, columns)), dtype)
    conforms("MATRIX_DIAG", diagonal)
    conforms("MATRIX_SET_DIAG", plain_operand(rng, (batch, rows, columns), dtype), diagonal)


@cases({UNSORTED: "float32 int32"})
@seeded
def test_unsorted_segments(kind, dtype, rng):
    shape = random_shape(rng, 3)
    ids = fed(rng.integers(-1, 3, shape[: rng.integers(1, 3)]), np.int32)
    conforms(kind, plain_operand(rng, shape, dtype), ids, 4)


@dtypes("float32 int32")
def test_segment_sum(dtype):
    x = plain_operand(np.random.default_rng(0), (5, 3), dtype)
    conforms("SEGMENT_SUM", x, fed([0, 0, 1, 2, 2], np.int32))


def test_an_index_out_of_range():
    fails_to_run("out of range", "SCATTER_ND", fed([[2]], np.int32), [1.0], [2])
    fails_to_run("out of range", "SPARSE_TO_DENSE", fed([-1], np.int32), [2], 1.0, 0.0)
    fails_to_run("out of range", "UNSORTED_SEGMENT_SUM", zeros(1), fed([2], np.int32), 2)
    fails_to_run("count up", "SEGMENT_SUM", zeros(2), fed([0, 2], np.int32))


def test_refusals():
    refused("expected shape", "SCATTER_ND", [[0]], zeros(1, 2), [2, 3])
    refused("at most 1", "SCATTER_ND", [[0, 0]], zeros(1), [2])
    refused("do not suit", "SPARSE_TO_DENSE", [0], [2, 2], zeros(), 0.0)
    refused("a shape within", "DYNAMIC_UPDATE_SLICE", zeros(2), zeros(3), [0])
    refused("would have the shape", "ONE_HOT", zeros(2, dtype=np.int32), -1, 1, 0)
    refused("rank 1 or more", "MATRIX_DIAG", zeros())
    refused("expected shape", "MATRIX_SET_DIAG", zeros(2, 3), zeros(3))
    refused("expected shape", "UNSORTED_SEGMENT_MAX", zeros(2), [0, 0, 0], 1)
