import numpy as np
import pytest

from interp.ops.builder import Builder
from tests.conformance.single import (
    cases,
    conforms,
    dtypes,
    fed,
    gives,
    plain_operand,
    random_shape,
    refused,
    seeded,
    zeros,
)

ARITHMETIC = "STABLEHLO_ADD STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_MINIMUM"
GATHER_AXES = ("offset_dims", "collapsed_slice_dims", "start_index_map", "index_vector_dim")
SCATTER_AXES = (
    "update_window_dims",
    "inserted_window_dims",
    "scatter_dims_to_operand_dims",
    "index_vector_dim",
)
OPERAND = (3, 4, 2)
# The axes in the order above; the shapes of the indices, of a window and of all the windows.
LAYOUTS = [
    (((2, 3), (0,), (1, 0), 2), (2, 3, 2), (1, 2, 2), (2, 3, 2, 2)),
    (((0, 2), (1,), (1,), 1), (5, 1), (3, 1, 2), (3, 5, 2)),
    (((0,), (0, 2), (0, 1, 2), 0), (3, 4), (1, 3, 1), (3, 4)),
]


def update_computation(kind, dtype):
    builder = Builder("update")
    old, new = (builder.input(name, (), dtype) for name in ("old", "new"))
    return builder.graph(builder.op(kind, old, new) if kind else new)


@cases({ARITHMETIC: "float16 float32 float64 int8 uint16 int32 uint64 bool"})
def test_arithmetic(kind, dtype):
    rng = np.random.default_rng(0)
    shape = random_shape(rng)
    conforms(kind, plain_operand(rng, shape, dtype), plain_operand(rng, shape, dtype))


@dtypes("float32 int8 int64")
@pytest.mark.parametrize("layout", LAYOUTS)
@seeded
def test_gather(dtype, layout, rng):
    axes, index_shape, window, _ = layout
    x, indices = plain_operand(rng, OPERAND, dtype), fed(rng.integers(-1, 5, index_shape))
    conforms("STABLEHLO_GATHER", x, indices, slice_sizes=window, **dict(zip(GATHER_AXES, axes)))


def test_gather_with_an_implicit_index_axis():
    axes, _, window, _ = LAYOUTS[1]
    x, options = (
        plain_operand(np.random.default_rng(0), OPERAND, "int32"),
        dict(zip(GATHER_AXES, axes)),
    )
    gives(x.value[:, [3, 0]], "STABLEHLO_GATHER", x, fed([3, 0]), slice_sizes=window, **options)


@pytest.mark.parametrize("kind", [None, *ARITHMETIC.split()])
@pytest.mark.parametrize("layout", LAYOUTS)
@seeded
def test_scatter(kind, layout, rng):
    (axes, index_shape, _, update_shape), dtype = layout, str(rng.choice(["float32", "int32"]))
    conforms(
        "STABLEHLO_SCATTER",
        plain_operand(rng, OPERAND, dtype),
        fed(rng.integers(-1, 4, index_shape)),
        plain_operand(rng, update_shape, dtype),
        update_computation_subgraph_index=update_computation(kind, dtype),
        **dict(zip(SCATTER_AXES, axes)),
    )


def test_refusals():
    x, (axes, index_shape, _, update_shape) = zeros(*OPERAND), LAYOUTS[0]
    indices, updates = zeros(*index_shape, dtype=np.int32), zeros(*update_shape)
    gather, scatter = dict(zip(GATHER_AXES, axes)), dict(zip(SCATTER_AXES, axes))
    refused("slices of", "STABLEHLO_GATHER", x, indices, slice_sizes=(1, 5, 2), **gather)
    refused(
        "do not suit the shapes", "STABLEHLO_GATHER", x, indices, **gather | {"offset_dims": (2, 9)}
    )
    refused("expected shape", "STABLEHLO_SCATTER", x, indices, zeros(2, 2, 2, 2), **scatter)
    scatter["update_computation_subgraph_index"] = update_computation("SUB", "float32")
    refused("must replace", "STABLEHLO_SCATTER", x, indices, updates, **scatter)


def test_scatter_along_an_axis_that_has_neither_a_start_nor_a_window():
    axes = dict(zip(SCATTER_AXES, ((), (0, 1), (1,), 1)))
    axes["update_computation_subgraph_index"] = update_computation(None, "float32")
    operands = zeros(2, 2), fed([[1], [2]], np.int32), fed([5, 6], np.float32)
    gives(np.float32([[0, 5], [0, 0]]), "STABLEHLO_SCATTER", *operands, **axes)


def test_gather_with_no_starts():
    axes = dict(zip(GATHER_AXES, ((1,), (0,), (0, 1), 1)))
    operands = zeros(2, 2), zeros(0, 2, dtype=np.int32)
    gives(np.zeros((0, 2), np.float32), "STABLEHLO_GATHER", *operands, slice_sizes=(1, 2), **axes)
