import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import basic_indices

from interp.ir.dtypes import dtype_named
from tests.conformance.harness import is_native
from tests.conformance.single import (
    broadcast_shapes,
    build,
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

MOVABLE = "float32 int8 uint8 int16 int32 int64 bool"
X = fed(np.arange(120).reshape(4, 5, 6), np.float32)


def spell(index):
    """The operands and masks of STRIDED_SLICE for a numpy index."""
    rows = [
        (entry.start or 0, entry.stop or 0, entry.step or 1) if isinstance(entry, slice)
        else (entry, entry + 1, 1) if isinstance(entry, int)
        else (0, 0, 1)
        for entry in index
    ]  # fmt: skip
    tests = {
        "begin_mask": lambda entry: isinstance(entry, slice) and entry.start is None,
        "end_mask": lambda entry: isinstance(entry, slice) and entry.stop is None,
        "ellipsis_mask": lambda entry: entry is ...,
        "new_axis_mask": lambda entry: entry is None,
        "shrink_axis_mask": lambda entry: isinstance(entry, int),
    }
    masks = {name: sum(test(e) << i for i, e in enumerate(index)) for name, test in tests.items()}
    return np.int32(rows).reshape(-1, 3).T, masks


@given(basic_indices(X.value.shape, allow_newaxis=True))
def test_strided_slice_is_numpy_indexing(index):
    operands, masks = spell(index if isinstance(index, tuple) else (index,))
    gives(np.asarray(X.value[index]), "STRIDED_SLICE", X, *operands, **masks)


@dtypes(f"{MOVABLE} uint32 string")
@seeded
def test_strided_slice(dtype, rng):
    shape = random_shape(rng)
    strides = rng.choice([1, 1, 2, 3, -1, -2], len(shape)).astype(np.int32)
    begin, end = (
        rng.integers(-np.array(shape) - 1, np.array(shape) + 2, dtype=np.int32) for _ in "be"
    )
    masks = {name: int(rng.integers(16) | rng.integers(16)) for name in ("begin_mask", "end_mask")}
    conforms("STRIDED_SLICE", random_operand(rng, shape, dtype), begin, end, strides, **masks)


def test_a_stride_beyond_any_size():
    gives(X.value[1:2], "STRIDED_SLICE", X, *np.int64([[1], [3], [2**62]]))


def test_8_bit_floats_can_be_moved():
    x = np.arange(6).reshape(2, 3).astype(dtype_named("float8_e5m2"))
    gives(x.T, "TRANSPOSE", fed(x), [1, 0])


def test_strided_slice_with_an_offset_for_its_end():
    conforms("STRIDED_SLICE", X, fed([1, -3, 5], np.int32), [2, 2, -4], [1, 1, -2], offset=True)


@dtypes(f"{MOVABLE} uint32 string")
@seeded
def test_slice(dtype, rng):
    shape = np.array(random_shape(rng))
    begin = rng.integers(0, shape)
    size = np.where(rng.random(len(shape)) < 0.3, -1, rng.integers(0, shape - begin) + 1)
    conforms("SLICE", random_operand(rng, shape, dtype), begin, size)


@dtypes(MOVABLE)
@seeded
def test_transpose(dtype, rng):
    shape = random_shape(rng, rng.integers(1, 7))
    conforms("TRANSPOSE", random_operand(rng, shape, dtype), rng.permutation(len(shape)).tolist())


@dtypes(MOVABLE)
@pytest.mark.parametrize("axes", [[0], [-1], [1, 2]])
def test_reverse(dtype, axes):
    conforms("REVERSE_V2", random_operand(np.random.default_rng(0), (2, 3, 17), dtype), axes)


@dtypes("float32 int8 uint8 int32 int64 bool string")
@seeded
def test_tile(dtype, rng):
    shape = random_shape(rng)
    conforms("TILE", random_operand(rng, shape, dtype), rng.integers(1, 4, len(shape)))


@dtypes(MOVABLE)
@seeded
def test_broadcast_to(dtype, rng):
    shapes = broadcast_shapes(rng)
    conforms(
        "BROADCAST_TO", random_operand(rng, shapes[0], dtype), [2, *np.broadcast_shapes(*shapes)]
    )


def test_refusals():
    refused("does not fit", "SLICE", X, [0, 0, 4], [1, 1, 3])
    refused("does not fit", "SLICE", X, [0, 0, -1], [1, 1, 1])
    refused("expected shape", "SLICE", X, [0], [1])
    refused("stride of zero", "STRIDED_SLICE", X, [0], [1], [0])
    refused("index 4 is out of range", "STRIDED_SLICE", X, [4], [5], [1], shrink_axis_mask=1)
    refused("too many", "STRIDED_SLICE", zeros(2), [0, 0], [1, 1], [1, 1])
    refused("one ellipsis", "STRIDED_SLICE", X, [0, 0], [1, 1], [1, 1], ellipsis_mask=3)
    refused("each of 3 axes once", "TRANSPOSE", X, [0, 0, 1])
    refused("out of range", "REVERSE_V2", X, [3])
    refused("no negative", "TILE", X, [1, 1, -1])
    refused("cannot broadcast", "BROADCAST_TO", X, [4, 5, 1])


@dtypes("float32 int8 int64 string")
def test_a_slice_at_a_computed_start(dtype):
    x = random_operand(np.random.default_rng(0), (4, 5, 18), dtype)
    for begin, size in (([1, 2, 1], [2, 3, 17]), ([3, 0, 0], [1, 5, 18]), ([0, 4, 9], [4, 1, 1])):
        conforms("SLICE", x, fed(begin, np.int32), size)


@pytest.mark.parametrize("index", [np.s_[2,], np.s_[-1, :, 3], np.s_[:, -5], np.s_[3, 4, 5]])
def test_computed_indices(index):
    (begin, end, strides), masks = spell(index)
    operands = X, fed(begin), fed(end), strides
    assert is_native(build("STRIDED_SLICE", *operands, **masks)[0])
    gives(np.asarray(X.value[index]), "STRIDED_SLICE", *operands, **masks)


@pytest.mark.parametrize("start", [-5, 4, 2**62])
def test_a_computed_start_is_checked(start):
    fails_to_run("out of range", "SLICE", X, fed([start, 0, 0], np.int64), np.int64([1, 5, 6]))
    begin, one = fed([start], np.int64), np.int64([1])
    fails_to_run("out of range", "STRIDED_SLICE", X, begin, begin, one, shrink_axis_mask=1)
