"""Time interp against ONNX Runtime on ONNX models.

    pip install -e ".[onnx]" onnxruntime
    python benchmarks/onnx_runtime.py MODEL.onnx... [--threads N] [--size 128]

It prints a Markdown table. The runtimes take turns, and a figure is the best of many calls.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import onnxruntime
from compare import ROUNDS, best_seconds, random_input

import interp
from interp.tools.convert import relative_error


def measure(path: Path, threads: int, size: int) -> tuple[float, float, float]:
    """The seconds of interp and of ONNX Runtime, and how far their answers are apart."""
    model, options = interp.load(path, threads=threads), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    peer, rng, feed = onnxruntime.InferenceSession(path, options), np.random.default_rng(0), {}
    for port in model.inputs:
        sizes = enumerate(port.shape_signature)
        shape = tuple(n if n >= 0 else size if axis else 1 for axis, n in sizes)
        feed[port.name] = random_input(replace(port, shape=shape), rng)
    calls = [lambda: list(model.run(**feed).values()), lambda: peer.run(None, feed)]
    error = max(map(relative_error, *(call() for call in calls)))
    seconds = [float("inf")] * 2
    for _ in range(2 * ROUNDS):
        for turn, call in enumerate(calls):
            time.sleep(0.1 * (threads > 1))  # until the other runtime's workers stop spinning
            call()
            seconds[turn] = min(seconds[turn], best_seconds(call))
    return seconds[0], seconds[1], error


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--threads", default=1, show_default=True)
@click.option("--size", default=128, show_default=True, help="For dynamic axes after the batch.")
def main(paths: Sequence[Path], threads: int, size: int) -> None:
    click.echo("| Model | interp, ms | ONNX Runtime | Ratio | Error |\n|---|--:|--:|--:|--:|")
    for path in paths:
        ours, theirs, error = measure(path, threads, size)
        cells = f"{ours * 1e3:.2f} | {theirs * 1e3:.2f} | {theirs / ours:.2f} | {error:.0e}"
        click.echo(f"| {path.stem} | {cells} |")


if __name__ == "__main__":
    main()
