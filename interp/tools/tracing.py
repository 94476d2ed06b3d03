"""What to do with a `Trace`: find where it stops being finite, and save it."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from interp.api import Runner
from interp.errors import ExecutionError, OutputNotReadyError
from interp.formats.arrays import write_npy
from interp.ir import Array
from interp.ir.description import describe_quantization
from interp.runtime.observing.tracing import Layer, Trace
from interp.tools.files import write_files

_LONGEST_STEM = 100


def watched(runner: Runner, dump: Path | None, checks: bool) -> Callable[..., dict[str, Array]]:
    """`runner.run`, with a trace before each call that is saved in `dump`, or checked, or both."""
    frames = itertools.count()

    def run(*inputs: Array) -> dict[str, Array]:
        frame = next(frames)
        try:
            trace = runner.trace(*inputs)
        except OutputNotReadyError:
            return runner.run(*inputs)
        if dump:
            write_files(dump / f"frame_{frame}" if frame else dump, dump_files(trace))
        if checks:
            check_finite(trace)
        outputs = runner.run(*inputs)
        for name, array in outputs.items() if checks else ():
            if flaws := count_flaws(array):
                raise ExecutionError(f"output {name!r} holds {flaws}, but only once optimised")
        return outputs

    return run


def check_finite(trace: Trace) -> None:
    """Raise an error that names the first operation to give a NaN or an infinity."""
    for layer in trace.layers:
        if flaws := count_flaws(trace[layer.name]):
            if layer.operation is None:
                raise ExecutionError(f"input {layer.name!r} holds {flaws}")
            raise ExecutionError(f"{layer.label} makes {flaws} in {layer.name!r}{_cause(layer)}")


def count_flaws(array: Array) -> str:
    """Such as `2 NaN and 1 infinite of 8 values`, or nothing if all are finite."""
    if array.dtype.hasobject or np.isfinite(array).all():
        return ""
    counts = {"NaN": np.isnan(array).sum(), "infinite": np.isinf(array).sum()}
    flaws = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{flaws} of {array.size} values"


def dump_files(trace: Trace) -> Iterator[tuple[str, bytes]]:
    """The name and content of a .npy file for each tensor, and of an `index.json` of them all."""
    index = []
    for position, layer in enumerate(trace.layers):
        stem = re.sub(r"[^\w.-]+", "_", layer.name, flags=re.ASCII)[-_LONGEST_STEM:]
        file, array = f"{position:04}_{stem}.npy", trace[layer.name]
        quantization = layer.tensor.quantization if array.dtype == layer.tensor.dtype else None
        index.append(
            {
                "name": layer.name,
                "file": file,
                "operation": layer.label,
                "quantization": describe_quantization(quantization),
            }
        )
        yield file, write_npy(array)
    yield "index.json", json.dumps(index, indent=1).encode()


def _cause(layer: Layer) -> str:
    for tensor in layer.operation.operands if layer.operation else ():
        if tensor.data is not None and (flaws := count_flaws(tensor.data)):
            return f"; its constant {tensor.name!r} holds {flaws}"
    return ""
