"""What to do with a `Trace`: find where it stops being finite, and save it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

import numpy as np

from interp.errors import ExecutionError
from interp.formats.arrays import write_npy
from interp.ir import Array
from interp.ir.description import describe_quantization
from interp.runtime.tracing import Layer, Trace

_LONGEST_STEM = 100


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
