"""Time 200 calls whose dynamic axis keeps changing, against LiteRT with its resizes.

python benchmarks/shapes.py MODEL.tflite...

The axis is the last that the first input marks dynamic: a sequence's length, or else the batch.
Each size from 1 to 200 comes once in random order, and then all come again. Both runtimes have run
once before, and our code cache starts empty.
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import interp
from interp.ir import Array

CALLS = 200


def feed(model: interp.Model, size: int) -> list[Array]:
    axis = max(model.graph.inputs[0].dynamic_axes)
    shapes = (
        [
            size if at == axis and at in tensor.dynamic_axes else n
            for at, n in enumerate(tensor.shape)
        ]
        for tensor in model.graph.inputs
    )
    return [np.ones(shape, port.dtype) for shape, port in zip(shapes, model.inputs)]


def run_litert(interpreter: Interpreter, inputs: list[int], arrays: list[Array]) -> None:
    for index, array in zip(inputs, arrays):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(inputs, arrays):
        interpreter.set_tensor(index, array)
    interpreter.invoke()


def compare(path: Path) -> Iterator[tuple[float, float]]:
    """The seconds that LiteRT takes, and that we do, for the first round and for the second."""
    model, interpreter = interp.load(path, threads=1), Interpreter(str(path), num_threads=1)
    inputs = [detail["index"] for detail in interpreter.get_input_details()]
    outputs = [detail["index"] for detail in interpreter.get_output_details()]
    run_litert(interpreter, inputs, feed(model, 1))
    model.run(*feed(model, 1))
    for seed in range(2):
        theirs = ours = 0.0
        for size in np.random.default_rng(seed).permutation(CALLS) + 1:
            arrays = feed(model, size)
            start = time.perf_counter()
            run_litert(interpreter, inputs, arrays)
            list(map(interpreter.get_tensor, outputs))
            middle = time.perf_counter()
            model.run(*arrays)
            theirs, ours = theirs + middle - start, ours + time.perf_counter() - middle
        yield theirs, ours


def main() -> None:
    print("| Model | LiteRT, ms | `Model.run` | Second round |\n|---|--:|--:|--:|")
    for path in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as os.environ["INTERP_CACHE_DIR"]:
            (theirs, first), (_, second) = compare(path)
        cells = " | ".join(f"{seconds * 1e3:,.1f}" for seconds in (theirs, first, second))
        print(f"| {path.stem} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
