"""How far apart two models' values of one tensor are."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from interp.ir import Array
from interp.runtime.ports import Port
from interp.tools.values import real_limits, real_values

_PIECE = 1 << 15  # values, so that their copies in float64 stay in the cache


@dataclass
class Comparison:
    """Of real values, over all samples, with the first model's as the signal."""

    name: str
    operation: str
    other_name: str
    other_operation: str
    matched_by: str
    note: str = ""
    """What is amiss in the operation's own quantisation, if it is so on one side only."""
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
        if first.shape != second.shape or first.dtype.hasobject or second.dtype.hasobject:
            # What cannot be subtracted is equal, or else infinitely far.
            self._add_errors(np.array([0 if np.array_equal(first, second) else np.inf]))
            return
        a, b = (real_values(x, port).ravel() for x, port in zip((first, second), ports))
        self.clipped += _count_outside(a, ports[1]) + _count_outside(b, ports[0])
        wide = complex if "c" in (a.dtype.kind, b.dtype.kind) else float
        for start in range(0, a.size, _PIECE):
            self._add_piece(*(x[start : start + _PIECE].astype(wide) for x in (a, b)))

    def describe(self) -> dict[str, Any]:
        names = "name", "operation", "other_name", "other_operation", "matched_by", "note"
        measures = "max_error", "rms_error", "snr", "saturation"
        return {name: getattr(self, name) for name in (*names, *measures)}

    @np.errstate(all="ignore")
    def _add_piece(self, a: Array, b: Array) -> None:
        errors = np.abs(a - b)
        if not np.isfinite(errors).all():
            # Equal infinities agree, as do two NaNs.
            errors[np.isnan(errors)] = np.inf
            errors[(a == b) | (np.isnan(a) & np.isnan(b))] = 0
            a = a[np.isfinite(a)]
        self.signal += _power(a)
        self._add_errors(errors)

    def _add_errors(self, errors: Array) -> None:
        self.max_error = max(self.max_error, float(errors.max()))
        self.count += errors.size
        self.noise += _power(errors)


def _power(values: Array) -> float:
    return float(np.vdot(values, values).real)


def _count_outside(real: Array, port: Port) -> int:
    """By more than a step, so that rounding does not count."""
    limits = real_limits(port, margin=1)
    return int(np.count_nonzero((real < limits[0]) | (real > limits[1]))) if limits else 0
