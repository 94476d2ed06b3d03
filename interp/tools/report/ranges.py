"""What each tensor can hold, and what it held."""

from typing import NamedTuple

import numpy as np

from interp.ir import Array
from interp.runtime.observing.tracing import Layer, Trace
from interp.tools.tracing import count_flaws
from interp.tools.values import real_limits, real_values

type Interval = tuple[float, float]


class TensorRange(NamedTuple):
    layer: Layer
    limits: Interval | None
    """What its quantisation can hold."""
    seen: Interval | None
    """Of its finite values."""
    at_limits: float
    """The share of its values at a limit other than zero, where a ReLU puts them."""
    flaws: str


def tensor_ranges(trace: Trace, is_real: bool) -> list[TensorRange]:
    """What a made-up input gives means nothing, so only a real one's values are reported."""
    found = []
    for layer in trace.layers:
        limits, real = real_limits(layer.port), real_values(trace[layer.name], layer.port)
        operands = layer.operation.operands if layer.operation else []
        if real.dtype.kind != "f" or (operands and all(t.is_constant for t in operands)):
            continue
        if is_real:
            ends = [limit for limit in limits or () if limit]
            at_limits = sum(np.count_nonzero(real == end) for end in ends) / (real.size or 1)
            found.append(TensorRange(layer, limits, _extremes(real), at_limits, count_flaws(real)))
        elif limits:
            found.append(TensorRange(layer, limits, None, 0, ""))
    return found


def _extremes(values: Array) -> Interval | None:
    is_finite = np.isfinite(values)
    finite = values if is_finite.all() else values[is_finite]
    return (float(finite.min()), float(finite.max())) if finite.size else None
