"""Time each tool, as a command and as a function, and give its peak memory.

    python benchmarks/tools.py examples/digits.tflite resnet50.tflite resnet50.onnx

A command's figure is for its whole process, with an empty code cache. The function is then called
in a new process, with the cache that the command has left. Its figure includes loading the model,
but not importing the tool. Models run on one thread, on made-up inputs.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import measure

SAMPLES = 16  # in a batch
FOREIGN_SUFFIXES = (".onnx", ".pt2")

COMMANDS = {
    "load": None,
    "run": "{model} {folder}/one.npz --threads 1",
    "inspect": "{model} --threads 1",
    "profile": "{model} {folder}/one.npz --threads 1",
    "report": "{model} {folder}/one.npz --threads 1 -o {folder}/report.html",
    "diff": "{model} {model} {folder}/one.npz --threads 1",
    "batch": "{model} {folder}/many.npz --workers 1 -o {folder}/results.jsonl",
    "optimize": "{model} -o {folder}/optimized.tflite",
    "export": "{model} --target aarch64 -o {folder}/build",
    "convert": "{model} -o {folder}/converted.tflite",
}
FOREIGN_TOOLS = ("load", "run", "convert")  # once loaded, such a model is like any other


def save_inputs(path, folder):
    import numpy as np

    import interp
    from interp.tools.samples import made_up_inputs

    arrays = made_up_inputs(interp.load(path, "reference", optimize=False))
    np.savez(f"{folder}/one.npz", *arrays)
    np.savez(f"{folder}/many.npz", *(np.stack([array] * SAMPLES) for array in arrays))


def time_function(name, path, folder):
    import numpy as np

    from interp.api import load

    is_tool = name not in ("load", "run", "inspect")
    tool = importlib.import_module(f"interp.tools.{name}") if is_tool else None
    inputs = list(np.load(f"{folder}/one.npz").values())

    def model():
        return load(path, threads=1)

    function = {
        "load": model,
        "run": lambda: model().run(*inputs),
        "inspect": lambda: model().summary(),
        "profile": lambda: tool.profile(model(), *inputs),
        "report": lambda: tool.report(model(), *inputs),
        "diff": lambda: tool.diff(model(), model(), [inputs]),
        "batch": lambda: tool.batch(model(), f"{folder}/many.npz", f"{folder}/r.jsonl", workers=1),
        "optimize": lambda: tool.optimize_model(path),
        "export": lambda: tool.export_model(path, "aarch64"),
        "convert": lambda: tool.convert_model(path),
    }[name]
    start = time.perf_counter()
    function()
    print(time.perf_counter() - start)


def figures(name, model, folder):
    """Seconds and MiB, for the command and for the function."""
    cache, command = Path(folder, f"cache-{name}"), " " * 20
    if COMMANDS[name]:
        words = [word.format(model=model, folder=folder) for word in COMMANDS[name].split()]
        cost = measure(["-m", "interp", name, *words], cache)
        command = f"{cost.wall_seconds:>11.2f}{cost.peak_mib:>9.0f}"
    cost = measure([__file__, "time_function", name, model, folder], cache)
    return f"{command}{float(cost.printed.split()[-1]):>12.3f}{cost.peak_mib:>9.0f}"


def report(model, tools):
    print(f"\n{model.name}, {model.stat().st_size / 2**20:.1f} MiB")
    print(f"{'':<10}{'command s':>11}{'MiB':>9}{'function s':>12}{'MiB':>9}")
    is_foreign = model.suffix in FOREIGN_SUFFIXES
    with tempfile.TemporaryDirectory() as folder:
        measure([__file__, "save_inputs", model, folder], Path(folder, "cache"))
        for name in tools:
            if name in FOREIGN_TOOLS if is_foreign else name != "convert":
                try:
                    print(f"{name:<10}{figures(name, model, folder)}", flush=True)
                except subprocess.CalledProcessError as error:
                    print(f"{name:<10}  failed: {error.output.splitlines()[-1]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--tools", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    arguments = parser.parse_args()
    for model in arguments.models:
        report(model, arguments.tools)


if __name__ == "__main__":
    # What loads a model runs in a process of its own, which keeps this one's memory small.
    child = {"save_inputs": save_inputs, "time_function": time_function}.get("".join(sys.argv[1:2]))
    child(*sys.argv[2:]) if child else main()
