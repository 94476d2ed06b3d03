"""How the time to load and to compile grows with the operations and with the weights."""

import functools
import os
import time
from collections.abc import Callable

import numpy as np

import interp
from interp.formats import write_tflite
from interp.ir import Module, Tensor

rng = np.random.default_rng(0)


def layer(builder: interp.Builder, x: Tensor) -> Tensor:
    """Two operations, with weights of their own."""
    weights = rng.standard_normal((x.shape[1], x.shape[1]), np.float32)
    return builder.op("SOFTMAX", builder.op("FULLY_CONNECTED", x, weights, None))


def long(operations: int, width: int = 16) -> Module:
    """Residual blocks, one after another."""
    builder = interp.Builder()
    x = builder.input("x", (1, width))
    for _ in range(operations // 4):
        x = builder.op("ADD", x, builder.op("TANH", layer(builder, x)))
    return builder.module(x)


def joined(operations: int) -> Module:
    """Branches from one input, all alive until one operation reads them."""
    builder = interp.Builder()
    x = builder.input("x", (1, 16))
    branches = [layer(builder, x) for _ in range(operations // 2)]
    return builder.module(builder.op("CONCATENATION", *branches, axis=1))


def summed(operations: int) -> Module:
    """Branches that are all made before they are added up, one at a time."""
    builder = interp.Builder()
    x = builder.input("x", (1, 16))
    branches = [layer(builder, x) for _ in range(operations // 3)]
    return builder.module(functools.reduce(functools.partial(builder.op, "ADD"), branches))


def parallel(operations: int) -> Module:
    """Branches that each have an input and an output."""
    builder = interp.Builder()
    inputs = [builder.input(f"x{number}", (1, 16)) for number in range(operations // 2)]
    return builder.module(*(layer(builder, x) for x in inputs))


def deferred(operations: int) -> Module:
    """A chain in which every third operation has a size that depends on data."""
    builder = interp.Builder()
    x = builder.input("x", (6,), np.int32)
    for _ in range(operations // 3):
        count = builder.op("REDUCE_MAX", builder.op("ADD", x, 1), [0])
        x = builder.op("RANGE", np.int32(0), count, np.int32(1))
    return builder.module(x)


def report(make: Callable[..., Module], operations: int, *arguments: int) -> None:
    content, start = write_tflite(make(operations, *arguments)), time.process_time()
    model, loaded = interp.load(content, threads=1), time.process_time()
    model.run(*(np.ones(port.shape, port.dtype) for port in model.inputs))
    seconds = f"{loaded - start:.2f} | {time.process_time() - loaded:.2f}"
    print(f"| {make.__name__} | {operations:,} | {len(content) / 1e6:.1f} | {seconds} |")


def main() -> None:
    os.environ["INTERP_CACHE_MB"] = "0"
    interp.load(long(4, 3)).session().prepare()  # imports are not what is measured
    print("| Graph | Operations | File (MB) | Load (CPU s) | First run (CPU s) |")
    print("|---|--:|--:|--:|--:|")
    for make in (long, joined, summed, parallel, deferred):
        for operations in (1000, 10_000):
            report(make, operations)
    for width in (1024, 3240):
        report(long, 16, width)


if __name__ == "__main__":
    main()
