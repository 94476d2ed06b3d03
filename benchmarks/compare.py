"""Time interp against LiteRT (with XNNPACK) and OpenVINO on any models.

    pip install -e ".[benchmark]"
    python benchmarks/compare.py FOLDER_OR_MODEL... [--threads N] [--chart speed.svg]

It prints a Markdown table. Each model is timed in a process of its own, with the three runtimes
taking turns, through the calls that a Python user makes. A figure is the best of many batches.
"""

import multiprocessing
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

import interp
from interp.ir import Array

ROUNDS = 5
SECONDS_PER_ROUND = 0.12
SECONDS_PER_BATCH = 0.003
CALL_BOUND = 8e-6  # a model that a peer runs faster than this measures Python, and is not averaged

type Call = Callable[[], Sequence[Array]]


class Result(NamedTuple):
    name: str
    kind: str
    seconds: dict[str, float]

    @property
    def peer_seconds(self) -> float:
        return min(seconds for name, seconds in self.seconds.items() if name != "interp")

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds["interp"]


def litert_call(path: Path, inputs: Sequence[Array], threads: int) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    return interpreter_call(Interpreter(str(path), num_threads=threads), inputs)


def interpreter_call(peer: Any, inputs: Sequence[Array]) -> Call:
    peer.allocate_tensors()
    feeds = [(detail["index"], x) for detail, x in zip(peer.get_input_details(), inputs)]
    outputs = [detail["index"] for detail in peer.get_output_details()]

    def call() -> list[Array]:
        for index, x in feeds:
            peer.set_tensor(index, x)
        peer.invoke()
        return [peer.get_tensor(index) for index in outputs]

    return call


def openvino_call(path: Path, inputs: Sequence[Array], threads: int) -> Call:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or it reports usage
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs).to_tuple()


def random_input(port: Any, rng: np.random.Generator) -> Array:
    """Wide integers are most likely indices or sizes, so they stay small."""
    if port.dtype.kind == "f":
        return rng.uniform(-1, 1, port.shape).astype(port.dtype)
    highest = 1 << 8 * port.dtype.itemsize if port.dtype.itemsize <= 2 else 2
    return rng.integers(0, highest, port.shape).astype(port.dtype)


def is_near(got: Sequence[Array], expected: Sequence[Array]) -> bool:
    """Whether each expected output, in any order, is matched to a tenth of its magnitude."""
    return all(
        any(
            a.shape == b.shape and np.allclose(a, b, 0, 1e-3 + 0.1 * np.abs(b * 1.0).max())
            for a in got
        )
        for b in expected
    )


def best_seconds(call: Callable[[], object]) -> float:
    once = timeit.timeit(call, number=1)
    calls = max(1, int(SECONDS_PER_BATCH / once))
    batches = max(1, int(SECONDS_PER_ROUND / (calls * once)))
    return min(timeit.repeat(call, number=calls, repeat=batches)) / calls


def measure(path: Path, threads: int) -> Result:
    model, rng = interp.load(path, threads=threads), np.random.default_rng(0)
    inputs = [random_input(port, rng) for port in model.inputs]
    litert = litert_call(path, inputs, threads)
    calls: dict[str, Callable[[], object]] = {
        "interp": lambda: model.run(*inputs),
        "LiteRT": litert,
    }
    # OpenVINO takes part only where it runs the model, and its answer is near LiteRT's.
    with suppress(RuntimeError):
        openvino = openvino_call(path, inputs, threads)
        if is_near(openvino(), litert()):
            calls["OpenVINO"] = openvino
    seconds = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(0.03 * (threads > 1))  # until the last runtime's workers stop spinning
            call()
            seconds[name] = min(seconds[name], best_seconds(call))
    dtypes = {tensor.dtype for graph in model.module.graphs for tensor in graph.tensors()}
    is_quantised = not dtypes.isdisjoint([np.dtype(np.int8), np.dtype(np.uint8)])
    return Result(path.stem, "quantised" if is_quantised else "float", seconds)


def draw(results: Sequence[Result], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "font.size": 7, "text.parse_math": False})
    figure, panels = plt.subplots(1, 2, figsize=(10, 1 + 0.1 * len(results)), layout="constrained")
    for panel, kind in zip(panels, ("quantised", "float")):
        rows = sorted((result.ratio, result.name) for result in results if result.kind == kind)
        bars = panel.barh([name for _, name in rows], [ratio for ratio, _ in rows])
        panel.bar_label(bars, fmt="%.1f", padding=2)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set(title=f"{kind} models", xlabel="speed over the faster peer")
        panel.margins(0.08, 0.01)
    figure.savefig(path, dpi=110)


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--threads", default=1, show_default=True)
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the ratios in this file.")
def main(paths: Sequence[Path], threads: int, chart: Path | None) -> None:
    files = [
        f for path in paths for f in (sorted(path.rglob("*.tflite")) if path.is_dir() else [path])
    ]
    click.echo(
        "| Model | Kind | interp, µs | LiteRT | OpenVINO | Ratio |\n|---|---|--:|--:|--:|--:|"
    )
    results = []
    for file in files:
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                result = process.submit(measure, file, threads).result()
        except (RuntimeError, ValueError) as error:
            click.echo(f"{file.name} is left out: {str(error)[:100]!r}", err=True)
            continue
        times = (result.seconds.get(name) for name in ("interp", "LiteRT", "OpenVINO"))
        cells = " | ".join(f"{seconds * 1e6:,.1f}" if seconds else "" for seconds in times)
        click.echo(f"| {result.name} | {result.kind} | {cells} | {result.ratio:.2f} |")
        results += [result] * (result.peer_seconds >= CALL_BOUND)
    for kind in ("quantised", "float"):
        if ratios := [result.ratio for result in results if result.kind == kind]:
            mean, worst = statistics.geometric_mean(ratios), min(ratios)
            click.echo(f"\n{len(ratios)} {kind}: geometric mean {mean:.2f}x, worst {worst:.2f}x")
    if chart:
        draw(results, chart)


if __name__ == "__main__":
    main()
