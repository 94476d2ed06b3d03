"""Measure the peak memory of loading a model and running it once, against LiteRT's. Linux only.

python benchmarks/memory.py MODEL.tflite...

Each figure is from a process of its own, in MiB above what it held after its imports.
"""

import multiprocessing
import os
import re
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def mebibytes(field: str) -> float:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) / 1024


def litert_peak(path: str) -> float:
    from ai_edge_litert.interpreter import Interpreter

    before = mebibytes("VmRSS")
    interpreter = Interpreter(path, num_threads=1)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(detail["index"], np.ones(detail["shape"], detail["dtype"]))
    interpreter.invoke()
    return mebibytes("VmHWM") - before


def interp_peak(path: str) -> float:
    import interp.api
    import interp.runtime.native

    before = mebibytes("VmRSS")
    model = interp.load(path, threads=1)
    model.run(*(np.ones(port.shape, port.dtype) for port in model.inputs))
    return mebibytes("VmHWM") - before


def in_new_process(measure: Callable[[str], float], path: str) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, path).result()


def main() -> None:
    print("| Model | LiteRT | interp, compiling | interp, code cached |\n|---|--:|--:|--:|")
    for path in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as os.environ["INTERP_CACHE_DIR"]:
            peaks = [in_new_process(each, path) for each in (litert_peak, interp_peak, interp_peak)]
        print(f"| {Path(path).stem} | {' | '.join(f'{peak:.0f}' for peak in peaks)} |")


if __name__ == "__main__":
    main()
