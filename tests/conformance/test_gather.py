import numpy as np
import pytest

from interp.ir import Quantization, Tensor
from tests.conformance.single import (
    conforms,
    dtypes,
    fails_to_run,
    fed,
    gives,
    random_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

GATHERABLE = "float32 int8 uint8 int16 int32 int64 bool"
INDEX_TYPES = [np.int16, np.int32, np.int64]


@dtypes(f"{GATHERABLE} float16")
@seeded
def test_gather(dtype, rng):
    shape = random_shape(rng)
    axis = int(rng.integers(len(shape)))
    shared = int(rng.integers(axis + 1))
    picked = rng.integers(1, 4, rng.integers(3)).tolist()
    indices = fed(rng.integers(0, shape[axis], (*shape[:shared], *picked)), rng.choice(INDEX_TYPES))
    conforms("GATHER", random_operand(rng, shape, dtype), indices, axis=axis, batch_dims=shared)


def test_gather_of_strings():
    conforms("GATHER", fed([b"a", b"", b"bc"], object), fed([2, 2, 1], np.int32))


@dtypes(f"{GATHERABLE} string")
@seeded
def test_gather_nd(dtype, rng):
    shape = random_shape(rng)
    depth = rng.integers(len(shape)) + 1
    indices = fed(rng.integers(0, shape[:depth], (2, 3, depth)), rng.choice(INDEX_TYPES))
    conforms("GATHER_ND", random_operand(rng, shape, dtype), indices)


@dtypes("float32 int8 uint8 int32")
@seeded
def test_embedding_lookup(dtype, rng):
    table = Tensor.constant("table", *random_operand(rng, random_shape(rng, 3), dtype))
    ids = fed(rng.integers(0, table.shape[0], 5), np.int32)
    conforms("EMBEDDING_LOOKUP", ids, table, dtype=dtype, quantization=table.quantization)


@dtypes("float32 float16")
@pytest.mark.parametrize("bits", [2, 4, None])
@pytest.mark.parametrize("scales", [0.5, [0.5, 0.1, 3]])
def test_hybrid_embedding_lookup(dtype, bits, scales):
    values = np.random.default_rng(0).integers(-2, 2, (3, 8), np.int8)
    table = Tensor.constant("table", values, Quantization.of(scales))
    table.bits = bits
    conforms("EMBEDDING_LOOKUP", fed([2, 0, 2, 1], np.int32), table, dtype=dtype)


def test_hybrid_embedding_lookup_of_int8_labelled_as_uint8():
    table = Tensor.constant("table", np.uint8([[1, 200], [3, 4]]), Quantization.of(0.5))
    conforms("EMBEDDING_LOOKUP", fed([1, 0], np.int32), table, dtype=np.float32)


def test_blockwise_embedding_lookup():
    values = np.random.default_rng(0).integers(-8, 8, (2, 64), np.int8)
    blocks = Quantization(np.float32([[1, 2], [0.5, 4]]), np.zeros((2, 2), np.int64), 1, 32)
    table = Tensor.constant("table", values, blocks)
    table.bits = 4
    conforms("EMBEDDING_LOOKUP", fed([1, 0, 1], np.int32), table, dtype=np.float32)


@pytest.mark.parametrize("combiner", ["SUM", "MEAN", "SQRTN"])
def test_sparse_embedding_lookup(combiner):
    table = random_operand(np.random.default_rng(0), (4, 2, 3), "float32")
    ids, indices = fed([1, 3, 0, 3], np.int32), [[0, 0, 0], [0, 2, 0], [0, 2, 1], [1, 1, 0]]
    operands = ids, indices, [2, 3, 2], [1.0, 2.0, 4.0, 0.5], table
    conforms("EMBEDDING_LOOKUP_SPARSE", *operands, outputs=["float32"], combiner=combiner)


@dtypes("float32 uint8 int16 int32 int64")
@seeded
def test_reverse_sequence(dtype, rng):
    shape, (axis, batch_axis, _) = random_shape(rng, 3), rng.permutation(3).tolist()
    lengths = fed(rng.integers(0, shape[axis] + 1, shape[batch_axis]))
    x = random_operand(rng, shape, dtype)
    conforms("REVERSE_SEQUENCE", x, lengths, seq_dim=axis, batch_dim=batch_axis)


def test_no_indices():
    gives(np.zeros((0, 3), np.float32), "GATHER", zeros(2, 3), zeros(0, dtype=np.int32))


@pytest.mark.parametrize("index", [-1, 2])
def test_an_index_out_of_range(index):
    table, message = np.zeros((2, 3), np.float32), "out of range"
    fails_to_run(message, "GATHER", table, fed([0, index], np.int32))
    fails_to_run(message, "GATHER_ND", table.T, fed([[1, index]], np.int32))
    fails_to_run(message, "EMBEDDING_LOOKUP", fed([index], np.int32), table)


def test_refusals():
    refused("found float32", "GATHER", zeros(2), zeros(2))
    refused("out of range", "GATHER", zeros(2), [0], axis=1)
    refused("cannot share", "GATHER", zeros(2, 2), [[0]], axis=1, batch_dims=1)
    refused("at most 1", "GATHER_ND", zeros(2), [[0, 0]])
    refused("both the sequence and the batch", "REVERSE_SEQUENCE", zeros(2, 2), [1, 1])
    refused("expected shape", "EMBEDDING_LOOKUP_SPARSE", [0], [[0]], [1, 1], [1.0], zeros(2, 2))
    refused("rank 2 or more", "EMBEDDING_LOOKUP", [0], zeros(2))
