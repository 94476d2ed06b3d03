"""Compare two models, or one model on two backends, layer by layer."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from interp.api import Runner
from interp.errors import InputError
from interp.ir import Array
from interp.runtime.inputs import dequantized
from interp.runtime.observing.tracing import Layer, Trace
from interp.runtime.ports import Port
from interp.tools.diff.comparison import Comparison
from interp.tools.diff.matching import match_layers
from interp.tools.media.options import Reading
from interp.tools.media.reader import Reader
from interp.tools.samples import made_up_inputs

# In decibels. Models of the same precision should agree all but exactly. Sound quantisation to
# 8 bits keeps 20 to 40, and a scale that is off by a quarter leaves 12.
MIN_SNR_ALIKE, MIN_SNR_QUANTIZED = 60.0, 15.0
_BIASED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")


@dataclass(frozen=True)
class Diff:
    layers: list[Comparison]
    outputs: list[Comparison]
    """From normal runs, so these show the passes and the fused kernels too."""
    unmatched: tuple[list[str], list[str]]
    min_snr: float

    @property
    def first_different(self) -> Comparison | None:
        return self._first(lambda each: each.noise)

    @property
    def first_saturated(self) -> Comparison | None:
        return self._first(lambda each: each.clipped)

    @property
    def first_wrong(self) -> Comparison | None:
        """A flaw in the quantisation counts even if these samples suffer little from it."""
        return self._first(lambda each: each.snr < self.min_snr or each.note)

    def _first(self, has_it: Callable[[Comparison], object]) -> Comparison | None:
        return next(filter(has_it, self.layers + self.outputs), None)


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
    ports = _matched_outputs(a, b)
    outputs = [Comparison(x.name, "output", y.name, "output", by) for x, y, by in ports]
    feeds = _feeds(a, b, list(samples) or [made_up_inputs(a)], reading)
    for number, (first, second) in enumerate(feeds):
        traces = a.trace(*first), b.trace(*second)
        if number == 0:
            pairs, *rest = match_layers(*traces, functools.partial(_distance, traces))
            layers = [_compared(*pair, traces) for pair in pairs]
            alike = _precisions(traces[0]) == _precisions(traces[1])
        for comparison, (x, y, _) in zip(layers, pairs):
            _add(comparison, x, y, traces)
        del traces  # they are most of the memory
        results = a.run(*first), b.run(*second)
        for comparison, (p, q, _) in zip(outputs, ports):
            comparison.add(results[0][p.name], results[1][q.name], (p, q))
    if min_snr is None:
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
    # Converters share a bias of zeros among layers, since any scale suits it.
    if not (x and weights and bias and bias.scale > 0 and np.any(operation.operands[2].data)):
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


def _compared(x: Layer, y: Layer, by: str, traces: tuple[Trace, Trace]) -> Comparison:
    """A flaw that both models share is no difference between them."""
    first, second = _note(x, traces[0]), _note(y, traces[1])
    note = "" if first and second else first or second
    return Comparison(x.name, x.label, y.name, y.label, by, note)


def _add(comparison: Comparison, x: Layer, y: Layer, traces: tuple[Trace, Trace]) -> None:
    comparison.add(traces[0][x.name], traces[1][y.name], (x.port, y.port))


def _distance(traces: tuple[Trace, Trace], x: Layer, y: Layer) -> float:
    comparison = Comparison(x.name, x.label, y.name, y.label, "")
    _add(comparison, x, y, traces)
    return comparison.noise
