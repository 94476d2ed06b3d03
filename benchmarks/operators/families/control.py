"""Control flow, variables and hash tables, each in the smallest model that uses it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.operators.case import Case, Fed, Size, declared, model_case
from benchmarks.operators.families.signals import WORDS, words
from interp.ir import Array, Graph, Shape, Tensor
from interp.ir.tensor import RESOURCE
from interp.ops.builder import Builder


def cases(size: Size) -> Iterator[Case]:
    shape, turns = size(((4, 8), 3), ((200, 500), 50))
    x, count = Fed(shape), size(4, 2000)
    limit = Fed((), "int32", (turns, turns))
    yield model_case("IF", choice, Fed((), "bool"), x)
    yield model_case("STABLEHLO_CASE", switch, Fed((), "int32", (1, 1)), x)
    yield model_case("STABLEHLO_COMPOSITE", composite, x)
    yield model_case("WHILE counted", lambda b, x: loop(b, b.constant(turns), x, halved), x)
    yield model_case("WHILE tested", partial(loop, change=halved), limit, x)
    yield model_case("WHILE growing", partial(loop, change=grown), limit, Fed((1, shape[1])))
    yield model_case("WHILE reading rows", partial(loop, change=with_row), limit, x)
    yield model_case("CALL_ONCE, VAR_HANDLE, READ_ and ASSIGN_VARIABLE", running_maximum, x)
    yield model_case("ASSIGN_VARIABLE without CALL_ONCE", stored_and_read, x)
    yield model_case(
        "HASHTABLE_FIND of words", partial(table, WORDS, np.arange(1000)), words(count)
    )
    numbers = Fed((count,), "int64", (0, 999))
    yield model_case("HASHTABLE_FIND of numbers", partial(table, np.arange(1000), WORDS), numbers)
    yield model_case("HASHTABLE_SIZE", table_size)


def function(kind: str, shape: Shape) -> Graph:
    builder = Builder(kind)
    x = builder.input("x", shape)
    return builder.graph(builder.op(kind, x, x))


def choice(builder: Builder, condition: Tensor, x: Tensor) -> list[Tensor]:
    yes, no = (function(kind, x.shape) for kind in ("ADD", "MUL"))
    return declared(
        builder, "IF", [condition, x], [x], then_subgraph_index=yes, else_subgraph_index=no
    )


def switch(builder: Builder, index: Tensor, x: Tensor) -> list[Tensor]:
    branches = tuple(function(kind, x.shape) for kind in ("ADD", "MUL", "SUB"))
    return declared(builder, "STABLEHLO_CASE", [index, x], [x], branch_subgraph_indices=branches)


def composite(builder: Builder, x: Tensor) -> list[Tensor]:
    options = {"name": "double", "decomposition_subgraph_index": function("ADD", x.shape)}
    return declared(builder, "STABLEHLO_COMPOSITE", [x], [x], **options)


def halved(builder: Builder, turn: Tensor, x: Tensor) -> Tensor:
    return builder.op("MUL", x, 0.5)


def grown(builder: Builder, turn: Tensor, x: Tensor) -> Tensor:
    return builder.op("CONCATENATION", x, np.ones((1, x.shape[1]), np.float32), axis=0)


def with_row(builder: Builder, turn: Tensor, x: Tensor) -> Tensor:
    start = builder.op("RESHAPE", turn, [1])
    row = builder.op(
        "STRIDED_SLICE", x, start, builder.op("ADD", start, 1), [1], shrink_axis_mask=1
    )
    return builder.op("MAXIMUM", x, row)


def loop(builder: Builder, limit: Tensor, x: Tensor, change: Callable[..., Tensor]) -> list[Tensor]:
    values = [builder.constant(0), limit, x]
    test, body = Builder("test"), Builder("body")
    turn, last, _ = (test.input(f"v{n}", v.shape, v.dtype) for n, v in enumerate(values))
    condition = test.graph(test.op("LESS", turn, last))
    turn, last, value = (body.input(f"v{n}", v.shape, v.dtype) for n, v in enumerate(values))
    step = body.graph(body.op("ADD", turn, 1), last, change(body, turn, value))
    options = {"cond_subgraph_index": condition, "body_subgraph_index": step}
    return declared(builder, "WHILE", values, values, **options)[2:]


def handle(builder: Builder, kind: str = "VAR_HANDLE", **options: Any) -> Tensor:
    return declared(builder, kind, [], [np.zeros((), RESOURCE)], **options)[0]


def variable(builder: Builder) -> Tensor:
    return handle(builder, container="", shared_name="v")


def running_maximum(builder: Builder, x: Tensor) -> list[Tensor]:
    start = Builder("start")
    start.multi_op("ASSIGN_VARIABLE", 0, variable(start), np.zeros(x.shape, np.float32))
    builder.multi_op("CALL_ONCE", 0, init_subgraph_index=start.graph())
    kept = variable(builder)
    largest = builder.op("MAXIMUM", x, *declared(builder, "READ_VARIABLE", [kept], [x]))
    builder.multi_op("ASSIGN_VARIABLE", 0, kept, largest)
    return [largest]


def stored_and_read(builder: Builder, x: Tensor) -> list[Tensor]:
    kept = variable(builder)
    builder.multi_op("ASSIGN_VARIABLE", 0, kept, x)
    return declared(builder, "READ_VARIABLE", [kept], [x])


def filled_table(builder: Builder, keys: Array, values: Array) -> Tensor:
    options = {"table_id": 1, "key_dtype": keys.dtype, "value_dtype": values.dtype}
    start = Builder("start")
    start.multi_op("HASHTABLE_IMPORT", 0, handle(start, "HASHTABLE", **options), keys, values)
    builder.multi_op("CALL_ONCE", 0, init_subgraph_index=start.graph())
    return handle(builder, "HASHTABLE", **options)


def table(keys: Array, values: Array, builder: Builder, queries: Tensor) -> list[Tensor]:
    operands = [filled_table(builder, keys, values), queries, builder.constant(values[:1])]
    return declared(builder, "HASHTABLE_FIND", operands, [np.empty(queries.shape, values.dtype)])


def table_size(builder: Builder) -> list[Tensor]:
    filled = filled_table(builder, WORDS, np.arange(1000))
    return declared(builder, "HASHTABLE_SIZE", [filled], [np.zeros(1, np.int64)])
