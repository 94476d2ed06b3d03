"""Operators that read or write at positions from data, search, or give a size that data decides."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.operators.case import Case, Fed, Fixed, Size, model_case, single
from interp.ir import Graph, Operation, Quantization, Tensor
from interp.ops.builder import Builder

UNSORTED_SEGMENTS = ("SUM", "PROD", "MAX", "MIN")


def cases(size: Size) -> Iterator[Case]:
    for family in (gathers, scatters, windows, searches, pools, computed_sizes):
        yield from family(size)


def below(limit: int, *shape: int, dtype: str = "int32") -> Fed:
    return Fed(shape, dtype, (0, limit - 1))


def holding(value: object, dtype: str = "int32") -> Fed:
    """An input where a model usually has a constant."""
    return Fed(np.shape(value), dtype, values=lambda _: value)  # type: ignore[arg-type]


def rising(limit: int, count: int) -> Fed:
    return Fed((count,), "int32", values=lambda _: np.arange(count) * limit // count)


def gathers(size: Size) -> Iterator[Case]:
    rows, width, count = size((20, 8, 6), (5000, 128, 2000))
    table, ids = Fixed((rows, width)), below(rows, count)
    yield single("GATHER", table, ids, form="rows", dtype="float32")
    yield single("GATHER", Fed((width, rows)), ids, form="columns", axis=1)
    yield single("GATHER", Fed((width, rows), "int8"), ids, form="columns", axis=1)
    yield single("GATHER_ND", Fed((rows, width)), below(rows, count, 1), form="rows")
    yield single("GATHER_ND", Fed((rows, width)), below(width, 20 * count, 2), form="elements")
    yield single("EMBEDDING_LOOKUP", ids, table, dtype="float32")
    quantized = Fixed((rows, width), "int8", quantization=Quantization.of(0.03))
    yield single("EMBEDDING_LOOKUP", ids, quantized, form="hybrid", dtype="float32")
    bags = count // 3
    cells = np.int32(np.divmod(np.arange(3 * bags), 3)).T.copy()  # type: ignore[arg-type]
    for combiner in ("SUM", "SQRTN"):
        operands = below(rows, 3 * bags), cells, [bags, 3], Fed((3 * bags,)), table
        yield single(
            "EMBEDDING_LOOKUP_SPARSE",
            *operands,
            form=combiner,
            outputs=("float32",),
            combiner=combiner,
        )
    batch, steps = size((2, 5), (32, 100))
    for form, shape in (("rows", (batch, steps, width)), ("elements", (batch, steps * width))):
        lengths = below(shape[1] + 1, batch)
        yield single("REVERSE_SEQUENCE", Fed(shape), lengths, form=form, seq_dim=1, batch_dim=0)
    yield single("ONE_HOT", below(width, count), width, 1.0, 0.0, dtype="float32", axis=-1)


def scatters(size: Size) -> Iterator[Case]:
    rows, width, count = size((10, 8, 6), (1000, 128, 2000))
    x, many = Fed((count, width)), 20 * count
    yield single("SCATTER_ND", below(rows, count, 1), x, [rows, width], form="rows")
    points = below(width, many, 2)
    yield single("SCATTER_ND", points, Fed((many,)), [rows, width], form="elements")
    yield single("SPARSE_TO_DENSE", points, [rows, width], Fed((many,)), 0.0)
    yield single("SEGMENT_SUM", x, rising(count // 2, count))
    yield single("SEGMENT_SUM", x, np.arange(count, dtype=np.int32) // 2, form="fixed ids")
    for name in UNSORTED_SEGMENTS:
        yield single(f"UNSORTED_SEGMENT_{name}", x, below(rows, count), rows)
    yield single("UNSORTED_SEGMENT_SUM", Fed((many,), "int32"), below(rows, many), rows)
    starts = below(rows // 2, 2)
    yield single("DYNAMIC_UPDATE_SLICE", Fed((rows, width)), Fed((rows // 2, width)), starts)


def windows(size: Size) -> Iterator[Case]:
    rows, width, count = size((10, 4, 3), (500, 64, 200))
    x, starts = Fed((rows, width)), below(rows, count, 1)
    yield single(
        "STABLEHLO_GATHER",
        *(x, starts),
        offset_dims=(1,),
        collapsed_slice_dims=(0,),
        start_index_map=(0,),
        index_vector_dim=1,
        slice_sizes=(1, width),
    )
    yield single(
        "STABLEHLO_SCATTER",
        *(x, starts, Fed((count, width))),
        update_window_dims=(1,),
        inserted_window_dims=(0,),
        scatter_dims_to_operand_dims=(0,),
        index_vector_dim=1,
        update_computation_subgraph_index=addition(),
    )


def addition() -> Graph:
    builder = Builder("addition")
    return builder.graph(builder.op("STABLEHLO_ADD", *(builder.input(name, ()) for name in "ab")))


def searches(size: Size) -> Iterator[Case]:
    rows, length = size((1, 40), (20, 10_000))
    for dtype in ("float32", "uint8"):
        for form, k in (("few", 5), ("many", length // 2)):
            x = Fed((rows, length), dtype)
            yield single("TOPK_V2", x, k, form=form, outputs=(dtype, "int32"))
    count = size(24, 100_000)
    for form, limit in (("few", 10), ("many", count)):
        yield single("UNIQUE", below(limit, count), form=form, outputs=("int32", "int32"))
    yield single("UNIQUE", Fed((count,)), outputs=("float32", "int32"))
    yield single("WHERE", Fed((count,), "bool"), dtype="int64")
    rare = Fed((2, count // 4, 2), "bool", values=lambda rng: rng.random(count) < 0.02)
    yield single("WHERE", rare, form="rare", dtype="int64")
    yield single("BUCKETIZE", Fed((count,)), boundaries=tuple(np.linspace(-2, 2, size(4, 100))))
    keys, queries = size((10, 4), (10_000, 5000))
    operands = below(2 * keys, queries), np.arange(0, 2 * keys, 2, np.int32), Fixed((keys, 16))
    yield single("HASHTABLE_LOOKUP", *operands, outputs=("float32", "uint8"))


def pools(size: Size) -> Iterator[Case]:
    """MediaPipe's, which only XNNPACK runs."""
    shape = size((1, 4, 4, 4), (1, 128, 128, 32))
    taps = Fed(shape, values=lambda rng: rng.integers(0, 4, shape))
    for name, outputs, inputs in (("MaxPoolingWithArgmax2D", 2, []), ("MaxUnpooling2D", 1, [taps])):
        model = partial(pool, kind=f"CUSTOM:{name}", outputs=outputs)
        yield model_case(f"CUSTOM:{name}", model, Fed(shape), *inputs)._replace(comparable=False)


def pool(builder: Builder, *inputs: Tensor, kind: str, outputs: int) -> list[Tensor]:
    fields = np.array([2, 2, 2, 2, 2, 0, 0, 0, 0, 0], "<i4")  # VALID, with strides and sizes of 2
    results = [Tensor(f"y{n}", inputs[0].dtype, ()) for n in range(outputs)]
    return builder.append(Operation(kind, list(inputs), results, custom_data=fields.tobytes()))


def computed_sizes(size: Size) -> Iterator[Case]:
    """What is usually a constant is an input here, so that the plan has to wait for the run."""
    rows, width = size((6, 8), (600, 400))
    x, form = Fed((rows, width)), "of a computed size"
    for dtype in ("int32", "float32"):
        yield single("RANGE", *(holding(n, dtype) for n in (3, rows * width, 1)))
    yield single("FILL", holding([rows, width]), 1.5, form=form, dtype="float32")
    yield single("RESHAPE", x, holding([width, rows]), form=form)
    yield single("TILE", x, holding([2, 1]), form=form)
    yield single("PAD", x, holding([[1, 1], [2, 2]]), form=form)
    yield single("SLICE", x, holding([1, 2]), holding([rows // 2, width // 2]), form=form)
    yield single("SLICE", x, holding([1, 2]), [rows // 2, width // 2], form="at a computed start")
    yield single(
        "STRIDED_SLICE",
        x,
        holding([2]),
        holding([3]),
        [1],
        form="at a computed index",
        shrink_axis_mask=1,
    )
    yield single("SUM", x, holding([1]), form="along a computed axis")
    yield single("TOPK_V2", x, holding(3), form=form, outputs=("float32", "int32"))
