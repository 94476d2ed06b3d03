import numpy as np
import pytest

from tests.conformance.harness import assert_gives
from tests.conformance.single import (
    build,
    conforms,
    dtypes,
    fails_to_run,
    fed,
    gives,
    plain_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

ORDERED = "float32 int8 uint8 int16 int32 int64"


def with_ties(rng, shape, dtype):
    return fed(rng.integers(-3, 4, shape).astype(dtype))


@dtypes(ORDERED)
@seeded
def test_top_k(dtype, rng):
    shape = random_shape(rng)
    k, index_type = int(rng.integers(shape[-1])) + 1, rng.choice(["int16", "int32"])
    conforms("TOPK_V2", with_ties(rng, shape, dtype), k, outputs=[dtype, index_type])


@dtypes(ORDERED)
@pytest.mark.parametrize("index_type", ["int32", "int64"])
def test_unique(dtype, index_type):
    x = with_ties(np.random.default_rng(0), 20, dtype)
    conforms("UNIQUE", x, outputs=[dtype, index_type], idx_out_type=np.dtype(index_type))


@dtypes("bool float32 int8 uint8 int32 uint32 int64")
def test_where(dtype):
    conforms("WHERE", with_ties(np.random.default_rng(0), (2, 3, 4), dtype), dtype=np.int64)


def test_where_finds_nothing():
    gives(np.zeros((0, 2), np.int64), "WHERE", zeros(2, 3))


@dtypes("float32 float64 int32 int64")
def test_bucketize(dtype):
    conforms(
        "BUCKETIZE", fed([[-5, 0, 1], [10, 11, 200]], dtype), boundaries=(0.0, 10.0, 10.0, 10.5)
    )


@dtypes("float32 int32 string")
def test_hashtable_lookup(dtype):
    values = plain_operand(np.random.default_rng(2), (3,) if dtype == "string" else (3, 2), dtype)
    queries, outputs = fed([12, -9, 5, -11, 99], np.int32), [values.value.dtype, "uint8"]
    conforms("HASHTABLE_LOOKUP", queries, [-11, 5, 12], values, outputs=outputs)


def test_refusals():
    refused("at least 3", "TOPK_V2", zeros(2), 3, outputs=2)
    refused("cannot index", "TOPK_V2", zeros(40000), 1, outputs=["float32", "int16"])
    refused("rank 1", "UNIQUE", zeros(2, 2), outputs=["float32", "int32"])
    refused("expected int64", "WHERE", zeros(2))
    refused("rising order", "BUCKETIZE", zeros(2), boundaries=(1.0, 0.0))
    refused("expected shape", "HASHTABLE_LOOKUP", [1], [1, 2], zeros(3), outputs=2)


def test_top_k_of_long_rows_and_of_nan():
    x = np.random.default_rng(0).integers(-99, 99, (3, 700)).astype(np.float32)
    conforms("TOPK_V2", fed(x), 300, outputs=["float32", "int32"])
    x = np.float32([np.nan, 0.0, -np.inf, -0.0, np.inf, np.nan])
    module, feed = build("TOPK_V2", fed(x), 6, outputs=["float32", "int32"])
    order = np.int32([4, 1, 3, 2, 0, 5])
    assert_gives(module, [feed], [[x[order], order]])


def test_unique_of_many_values_of_zeros_and_of_nan():
    many = np.random.default_rng(0).integers(0, 2000, 3000) << 40
    conforms("UNIQUE", fed(many), outputs=["int64", "int32"])
    conforms("UNIQUE", fed(many >> 40, np.uint8), outputs=["uint8", "int32"])
    module, feed = build(
        "UNIQUE", fed([0.0, np.nan, -0.0, np.nan], np.float32), outputs=["f4", "i4"]
    )
    assert_gives(module, [feed], [[np.float32([0, np.nan, np.nan]), np.int32([0, 1, 0, 2])]])


def test_where_of_a_scalar_and_of_all():
    gives(np.zeros((1, 0), np.int64), "WHERE", fed(True))
    gives(np.argwhere(np.ones((2, 3))), "WHERE", fed(np.full((2, 3), np.nan, np.float32)))


def test_nan_is_in_the_last_bucket():
    x = fed([np.nan, -np.inf, np.inf], np.float32)
    gives(np.int32([3, 0, 3]), "BUCKETIZE", x, boundaries=(0.0, 1.0, 2.0))


def test_the_keys_of_a_lookup_must_rise():
    keys, outputs = fed([1, 3, 2], np.int32), ["float32", "uint8"]
    fails_to_run("rising order", "HASHTABLE_LOOKUP", [2], keys, zeros(3), outputs=outputs)
