"""Time one call of a small model through each interface, against LiteRT's.

python benchmarks/calls.py MODEL.tflite...

A call through an `Interpreter` sets the inputs, invokes, and gets the outputs.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from compare import ROUNDS, best_seconds, interpreter_call, random_input

import interp
import interp.litert


def calls_of(path: Path) -> dict[str, Callable[[], object]]:
    model = interp.load(path, threads=1)
    inputs = [random_input(port, np.random.default_rng(0)) for port in model.inputs]
    session = model.session()
    for position, array in enumerate(inputs):
        session.set_input(position, array)
    return {
        "LiteRT": interpreter_call(Interpreter(str(path), num_threads=1), inputs),
        "`Model.run`": lambda: model.run(*inputs),
        "`Session.run`": session.run,
        "`interp.litert`": interpreter_call(interp.litert.Interpreter(path), inputs),
    }


def main() -> None:
    for number, path in enumerate(map(Path, sys.argv[1:])):
        calls = calls_of(path)
        if not number:
            print(f"| Model | {' | '.join(calls)} |\n|---|{'--:|' * len(calls)}")
        rounds = [[best_seconds(call) for call in calls.values()] for _ in range(ROUNDS)]
        print(f"| {path.stem} | {' | '.join(f'{min(s) * 1e6:.2f}' for s in zip(*rounds))} |")


if __name__ == "__main__":
    main()
