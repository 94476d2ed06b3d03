"""Lower a transposed convolution to ordinary ones, with no multiplication by an inserted zero.

The outputs that lie on one grid of the stride, a *phase*, all use the same few taps. So each phase
is a small convolution, and together they are one with `stride` squared times the channels.
"""

from dataclasses import replace

import numpy as np

from cker.summation import Arithmetic, HybridArithmetic, IntegerArithmetic
from cker.window import Window
from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.layers.contraction import part_launches
from interp.codegen.lowering.layers.finish import Summing, bias_of, plan_summing
from interp.codegen.lowering.layers.parts import Images, Part
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant_data
from interp.ir import Array
from interp.ops.linear import TransposedConvolution

_MOST_PHASES = 256


class _Phases:
    """Along one axis: for each phase, which tap meets each input near the output's own."""

    def __init__(self, window: Window, axis: int) -> None:
        size, self.stride, _, padding = (field[axis] for field in window)
        self.before = max(0, (size - 1 - padding) // self.stride)
        distances = np.arange(-self.before, (self.stride - 1 + padding) // self.stride + 1)
        taps = np.arange(self.stride)[:, None] + padding - distances * self.stride
        self.taps = np.where((taps >= 0) & (taps < size), taps, -1)

    def span(self, phases: range) -> range:
        """The inputs that these phases need. It never starts after the output's own."""
        [used] = np.nonzero((self.taps[phases] >= 0).any(axis=0))
        first = int(used.min(initial=self.before))
        return range(first, int(used.max(initial=first)) + 1)


@lowers(TransposedConvolution)
def lower_transposed_convolution(site: Site, plan: TransposedConvolution) -> list[Launch]:
    x, weights = site.input(plan.operand_order[0]), site.input(plan.operand_order[1])
    if len(plan.window.size) != 2 or np.prod(plan.window.stride) > _MOST_PHASES:
        raise NotNative(plan.window)
    down, across = _Phases(plan.window, 0), _Phases(plan.window, 1)
    source, output = Images.dense(*x.shape), Images.dense(*site.output.shape)
    channels, columns = output.pixels.channels, output.pixels.columns

    def make_summing() -> Summing:
        filters = _filters(constant_data(weights), down, across, plan.arithmetic)
        phases, bias = len(filters) // channels, bias_of(site, plan.operand_order[2])
        bias = None if bias is None else np.tile(bias, phases)
        dtypes = (x.dtype, site.output.dtype)
        return plan_summing(_repeated(plan.arithmetic, phases), filters, bias, dtypes, site.target)

    summing = site.packed("summing", make_summing)
    # The phases across a row make neighbouring pixels, which can pass for one with more channels.
    wastes_nothing = (across.taps[:, across.span(range(across.stride))] >= 0).all()
    merges = columns % across.stride == 0 and (wastes_nothing or channels < site.target.lanes)
    merged = across.stride if merges else 1
    parts = []
    for row in range(min(down.stride, output.rows)):
        for column in range(0, min(across.stride, columns), merged):
            rows, taps = down.span(range(row, row + 1)), across.span(range(column, column + merged))
            padding = (down.before - rows.start, across.before - taps.start)
            first = (row * across.stride + column) * channels
            made = range(first, first + merged * channels)
            grid = output.every(plan.window.stride, (row, column))
            pixels = grid.pixels._replace(channels=len(made))
            filters = summing.weights[first : made.stop, rows][:, :, taps]
            window = Window((len(rows), len(taps)), (1, 1), (1, 1), padding)
            parts.append(Part(source, grid._replace(pixels=pixels), window, filters, made))
    return part_launches(site, plan.arithmetic, x, source.stride, summing, parts)


def _filters(weights: Array, down: _Phases, across: _Phases, arithmetic: Arithmetic) -> Array:
    """(phase and output, height, width, inputs). Tap -1 stands for a weight of zero."""
    zero = arithmetic.weight_zero_point if isinstance(arithmetic, IntegerArithmetic) else 0
    padded = np.pad(weights, ((0, 0), (0, 1), (0, 1), (0, 0)), constant_values=zero)
    gathered = padded[:, down.taps[:, None, :, None], across.taps[None, :, None, :]]
    return np.moveaxis(gathered, 0, 2).reshape(-1, *gathered.shape[3:])


def _repeated(arithmetic: Arithmetic, times: int) -> Arithmetic:
    if isinstance(arithmetic, IntegerArithmetic):
        return replace(arithmetic, scales=np.tile(arithmetic.scales, times))
    if isinstance(arithmetic, HybridArithmetic):
        return replace(arithmetic, weight_scales=np.tile(arithmetic.weight_scales, times))
    return arithmetic
