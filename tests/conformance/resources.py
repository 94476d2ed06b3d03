"""Models with resource variables, for the tests of their operators and of state."""

import numpy as np

from interp import Builder
from interp.ir import Operation, Signature
from interp.ir.tensor import RESOURCE
from tests.conformance.declared import declared

START = np.float32([1, 2])


def handle(builder, name):
    options = {"container": "", "shared_name": name}
    return builder.append(Operation("VAR_HANDLE", [], [declared((), RESOURCE)], options))[0]


def read(builder, name, shape=START.shape):
    operation = Operation("READ_VARIABLE", [handle(builder, name)], [declared(shape)])
    return builder.append(operation)[0]


def assign(builder, name, value):
    builder.multi_op("ASSIGN_VARIABLE", 0, handle(builder, name), value)


def initializer(**values):
    builder = Builder("initializer")
    for name, value in values.items():
        assign(builder, name, value)
    return builder.graph()


def initialized_by(graph, name="main"):
    builder = Builder(name)
    builder.multi_op("CALL_ONCE", 0, init_subgraph_index=graph)
    return builder


def accumulator():
    """`add` adds its input to `total` and gives the value from before. `peek` gives the value."""
    start = initializer(total=START)
    add, peek = initialized_by(start, "add"), initialized_by(start, "peek")
    before = read(add, "total")
    assign(add, "total", add.op("ADD", before, add.input("x", START.shape)))
    module = add.module(before)
    module.graphs.append(peek.graph(read(peek, "total")))
    module.signatures = [
        Signature("add", module.main, {"x": 0}, {"before": 0}),
        Signature("peek", module.graphs[-1], {}, {"total": 0}),
    ]
    return module
