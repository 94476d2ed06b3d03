"""Models small enough that a test can state their answers."""

import numpy as np

from interp import Builder, Quantization
from interp.ir import Operation


def affine(shape=(1, 4)):
    """y = 2x + 1, by way of a tensor in the arena."""
    builder = Builder()
    doubled = builder.op("MUL", builder.input("x", shape), 2.0)
    flipped = builder.op("REVERSE_V2", builder.op("REVERSE_V2", doubled, [-1]), [-1])
    y = builder.op("ADD", flipped, 1.0)
    y.name = "y"
    return builder.module(y)


def identity(shape, dtype, quantization=None):
    builder = Builder()
    return builder.module(builder.input("x", shape, dtype, quantization))


def quantized_identity():
    return identity((1, 4), np.int8, Quantization.of(0.5, -1))


def difference():
    builder = Builder()
    return builder.module(builder.op("SUB", builder.input("a", (1, 2)), builder.input("b", (1, 2))))


def running_total():
    """Gives the total of all earlier inputs, and then that total with this input."""
    builder = Builder()
    total = builder.variable((1, 2))
    before = builder.op("RESHAPE", total, [1, 2])
    after = builder.op("ADD", before, builder.input("x", (1, 2)))
    builder.append(Operation("RESHAPE", [after, builder.constant([1, 2])], [total]))
    return builder.module(before, after)


def positions_of_positives():
    """Its output's size depends on the data."""
    builder = Builder()
    positive = builder.op("GREATER", builder.input("x", (4,)), 0.0)
    positions = builder.op("WHERE", positive, dtype=np.int64)
    return builder.module(builder.op("ADD", positions, np.int64(10)))


def floats(*values):
    return np.array(values, np.float32)
