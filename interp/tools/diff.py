"""Compare two models, or one model on two backends, layer by layer."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from interp.api import Runner
from interp.errors import InputError
from interp.ir import Array
from interp.runtime.inputs import dequantized
from interp.runtime.ports import Port
from interp.runtime.tracing import Layer, Trace
from interp.tools.answers import real_values
from interp.tools.matching import match_layers
from interp.tools.media.options import Reading
from interp.tools.media.reader import Reader
from interp.tools.samples import made_up_inputs

# In decibels. Models of the same precision should agree all but exactly. Sound quantisation to
# 8 bits keeps 20 to 40, and a scale that is off by a quarter leaves 12.
MIN_SNR_ALIKE, MIN_SNR_QUANTIZED = 60.0, 15.0
_BIASED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


@dataclass
class Comparison:
    """Of real values, over all samples, with the first model's as the signal."""

    name: str
    operation: str
    other_name: str
    other_operation: str
    matched_by: str
    note: str = ""
    """What is amiss in the operation's own quantisation, on either side."""
    max_error: float = 0.0
    count: int = 0
    clipped: int = 0
    signal: float = 0.0
    noise: float = 0.0

    @property
    def rms_error(self) -> float:
        return math.sqrt(self.noise / (self.count or 1))

    @property
    def snr(self) -> float:
        """In decibels: infinite for equal values, and minus infinity if a NaN is on one side."""
        if not self.noise:
            return math.inf
        ratio = self.signal / self.noise
        return 10 * math.log10(ratio) if ratio else -math.inf

    @property
    def saturation(self) -> float:
        """The share of one side's values that the other's quantised range cannot hold."""
        return self.clipped / (self.count or 1)

    def add(self, first: Array, second: Array, ports: tuple[Port, Port]) -> None:
        a, b = map(_comparable, (first, second), ports)
        error = _error(a, b)
        self.max_error = max(self.max_error, float(error.max(initial=0)))
        self.count += error.size
        with np.errstate(over="ignore"):
            self.noise += float(np.square(error).sum())
            if not a.dtype.hasobject:
                self.signal += float(np.square(np.abs(a[np.isfinite(a)])).sum())
        if a.shape == b.shape:
            self.clipped += int(np.sum(_is_outside(a, ports[1]) | _is_outside(b, ports[0])))

    def describe(self) -> dict[str, Any]:
        names = "name", "operation", "other_name", "other_operation", "matched_by", "note"
        measures = "max_error", "rms_error", "snr", "saturation"
        return {name: getattr(self, name) for name in (*names, *measures)}


@dataclass(frozen=True)
class Diff:
    layers: list[Comparison]
    outputs: list[Comparison]
    """From normal runs, so these show the passes and the fused kernels too."""
    unmatched: tuple[list[str], list[str]]
    min_snr: float

    @property
    def first_different(self) -> Comparison | None:
        return next((each for each in self.layers + self.outputs if each.noise), None)

    @property
    def first_wrong(self) -> Comparison | None:
        return next((each for each in self.layers + self.outputs if each.snr < self.min_snr), None)


def diff(
    a: Runner,
    b: Runner,
    samples: Iterable[Sequence[Any]] = (),
    min_snr: float | None = None,
    reading: Reading | None = None,
) -> Diff:
    """Each sample has a path or an array for each input. Without any, one is made up.

    A model with state carries it from sample to sample, as it does from run to run.
    """
    if len(a.inputs) != len(b.inputs):
        raise InputError(f"one model has {len(a.inputs)} input(s), and the other {len(b.inputs)}")
    feeds = _feeds(a, b, list(samples) or [made_up_inputs(a)], reading)
    for number, (first, second) in enumerate(feeds):
        traces = a.trace(*first), b.trace(*second)
        if number == 0:
            pairs, *rest = match_layers(*traces, functools.partial(_distance, traces))
            layers = [
                Comparison(
                    x.name, x.label, y.name, y.label, by, _note(y, traces[1]) or _note(x, traces[0])
                )
                for x, y, by in pairs
            ]
            ports = _matched_outputs(a, b)
            outputs = [Comparison(x.name, "output", y.name, "output", by) for x, y, by in ports]
        for comparison, (x, y, _) in zip(layers, pairs):
            comparison.add(traces[0][x.name], traces[1][y.name], (x.port, y.port))
        results = a.run(*first), b.run(*second)
        for comparison, (p, q, _) in zip(outputs, ports):
            comparison.add(results[0][p.name], results[1][q.name], (p, q))
    if min_snr is None:
        alike = _precisions(traces[0]) == _precisions(traces[1])
        min_snr = MIN_SNR_ALIKE if alike else MIN_SNR_QUANTIZED
    only_a, only_b = ([layer.name for layer in left] for left in rest)
    return Diff(layers, outputs, (only_a, only_b), min_snr)


def _feeds(
    a: Runner, b: Runner, samples: list[Sequence[Any]], reading: Reading | None
) -> Iterator[tuple[list[Array], list[Array]]]:
    readers = Reader(a, reading), Reader(b, reading)
    for sample in samples:
        for first, second in zip(*(reader.read(sample).frames for reader in readers)):
            yield (
                list(map(_suited, first, a.inputs, b.inputs)),
                list(map(_suited, second, b.inputs, a.inputs)),
            )


def _suited(array: Array, port: Port, other: Port) -> Array:
    """Values that are stored as only the other model takes them are passed on as real ones."""
    return dequantized(array, other) if port.dtype != array.dtype == other.dtype else array


def _matched_outputs(a: Runner, b: Runner) -> list[tuple[Port, Port, str]]:
    """Converters reorder outputs, so position counts only among those of one shape."""
    named = {port.name: port for port in b.outputs}
    if named.keys() == {port.name for port in a.outputs}:
        return [(port, named[port.name], "name") for port in a.outputs]
    found, left = [], list(b.outputs)
    for port in a.outputs:
        if other := next((each for each in left if each.shape == port.shape), None):
            found.append((port, other, "position"))
            left.remove(other)
    return found


def _note(layer: Layer, trace: Trace) -> str:
    """A kernel ignores its bias's scale. So a wrong scale on a tensor shows only in its reader."""
    operation = layer.operation
    if not operation or operation.kind not in _BIASED or len(operation.operands) != 3:
        return ""
    x, weights, bias = (tensor.quantization for tensor in operation.operands)
    if not (x and weights and bias and bias.scale > 0):
        return ""
    ratio = x.scale * weights.scale / bias.scale
    if math.isclose(ratio, 1, rel_tol=0.01):
        return ""
    source = next((each for each in trace.layers if each.tensor is operation.operands[0]), layer)
    return (
        f"the scale of its input (from {source.label}) or of its weights is {ratio:.3g} times "
        "what its bias was quantised for"
    )


def _precisions(trace: Trace) -> set[tuple[str, int | None]]:
    """The types that hold real numbers."""
    operands = (t for layer in trace.layers if layer.operation for t in layer.operation.operands)
    return {(t.dtype.name, t.bits) for t in operands if t.quantization or t.dtype.kind == "f"}


def _distance(traces: tuple[Trace, Trace], a: Layer, b: Layer) -> float:
    values = (_comparable(trace[x.name], x.port) for trace, x in zip(traces, (a, b)))
    return float(_error(*values).sum())


def _comparable(array: Array, port: Port) -> Array:
    if array.dtype.hasobject:
        return array
    return real_values(array, port).astype(complex if array.dtype.kind == "c" else float)


def _error(a: Array, b: Array) -> Array:
    """Equal infinities agree, as do two NaNs. What cannot be subtracted is infinitely far."""
    if a.shape != b.shape:
        return np.array([np.inf])
    if a.dtype.hasobject or b.dtype.hasobject:
        return np.where(a == b, 0, np.inf)
    with np.errstate(all="ignore"):
        error = np.where((a == b) | (np.isnan(a) & np.isnan(b)), 0, np.abs(a - b))
    return np.where(np.isnan(error), np.inf, error)


def _is_outside(real: Array, port: Port) -> Array:
    """By more than a step, so that rounding does not count."""
    if not (port.quantization and port.quantization.per_tensor and port.dtype.kind in "iu"):
        return np.zeros(real.shape, bool)
    limits = np.iinfo(port.dtype)
    low, high = dequantized(np.array([limits.min - 1.0, limits.max + 1.0]), port)
    return np.asarray((real < low) | (real > high))
