"""Multiply bytes exactly on x86 without VNNI, whose sum of two products saturates at 16 bits.

It cannot saturate if the two weights of one sign add up to at most 128. So each pair is capped, and
the steps that have a *surplus* are taken again with that. It pays where few steps have one.
"""

import numpy as np

from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.launch import At
from interp.codegen.lowering.site import constant
from interp.ir import Array

_MOST_OF_A_SIGN = 128
_PANEL_CHANNELS = 16
_SAMPLED_WEIGHTS = 1 << 16
# A step over four bytes takes three instructions, and one over two int16 values takes two.
_INSTRUCTIONS = {4: 3, 2: 2}
_LEAST_GAIN = 1.05


def capping_pays(weights: Array, zero_point: int) -> bool:
    """Judged by the first channels of (outputs, ..., inputs). A row of a window is one run."""
    panels = max(1, _SAMPLED_WEIGHTS // (_PANEL_CHANNELS * weights[0].size))
    sample = weights[: panels * _PANEL_CHANNELS].astype(np.int16) - zero_point
    runs = sample.reshape(len(sample), sample.shape[1] if sample.ndim == 4 else 1, -1)
    length = runs.shape[-1]
    runs = np.pad(runs, ((0, -len(runs) % _PANEL_CHANNELS), (0, 0), (0, -length % 4)))
    steps = runs.reshape(len(runs) // _PANEL_CHANNELS, _PANEL_CHANNELS, -1, 4)
    repeated = (steps != _capped(steps)).any(axis=(1, 3)).mean()
    quads, pairs = (count * -(-length // group) for group, count in _INSTRUCTIONS.items())
    return bool(quads * (1 + repeated) * _LEAST_GAIN < pairs)


class Surpluses:
    """Collects what `Surplus` reads, a panel at a time."""

    def __init__(self, kernel: Contraction) -> None:
        self._kernel = kernel
        self._panels: list[Array] = []

    def cap(self, steps: Array) -> Array:
        """Cap the next panel's int16 weights, which are (channels, steps, the bytes of a step)."""
        capped = _capped(steps)
        entries = [np.empty((0, self._kernel.surplus_words), np.int32)]
        numbers, rest = np.arange(steps.shape[1]), steps - capped
        while (is_left := rest.any(axis=(0, 2))).any():
            numbers, rest = numbers[is_left], rest[:, is_left]
            part = _capped(rest)
            entries.append(self._entries(numbers, part))
            rest = rest - part
        self._panels.append(np.concatenate(entries).reshape(-1))
        return capped

    def packed(self) -> At:
        lanes = self._kernel.lanes
        header = np.zeros(-(-(len(self._panels) + 1) // lanes) * lanes, np.int32)
        header[: len(self._panels) + 1] = np.cumsum([header.size, *map(len, self._panels)])
        return constant(np.concatenate([header, *self._panels]))

    def _entries(self, numbers: Array, weights: Array) -> Array:
        kernel = self._kernel
        counts = [count for count, _ in kernel.depth.loops]
        per_run = kernel.depth.steps(kernel.product, kernel.tile.fold) // kernel.depth.runs
        indices = np.stack(np.unravel_index(numbers, (*counts, per_run)), axis=1)
        vectors = weights.astype(np.int8).swapaxes(0, 1).reshape(len(numbers), -1)
        words = np.ascontiguousarray(vectors).view(np.int32)
        entries = np.zeros((len(numbers), kernel.surplus_words), np.int32)
        entries[:, : indices.shape[1]] = indices
        entries[:, kernel.lanes :][:, : words.shape[1]] = words
        return entries


def _capped(weights: Array) -> Array:
    """Pairs are neighbours along the last axis. The first of each keeps all that a byte holds."""
    capped = weights.clip(-128, 127)
    first, second = capped[..., ::2], capped[..., 1::2]
    lowest, highest = -_MOST_OF_A_SIGN - first.clip(max=0), _MOST_OF_A_SIGN - first.clip(min=0)
    second[...] = np.minimum(np.maximum(second, lowest), highest)
    return capped
