"""A matrix product that reads several narrow weights from each byte or int16.

With few rows, a product takes as long as its weights take to arrive. Each *field* of an element
belongs to a channel of its own. A mask picks it out where it lies, so its sums come out too large
by a power of two. The top field is signed, and the others are stored above an offset.
"""

from dataclasses import dataclass

import numpy as np

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.emit.value import Index, Value, multiply_add
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.contraction import each_panel
from interp.codegen.kernels.layers.epilogue import Epilogue, EpilogueWriter, Piece
from interp.codegen.kernels.layers.finish import SAMPLE_WORDS, SAMPLE_ZERO
from interp.codegen.kernels.layers.products import Product
from interp.ir import DType

VECTORS = 4  # of sums, in a panel
LONGEST_BLOCK = 128  # over which no field's sum overflows
_STEPS_PER_TURN = 8


@dataclass(frozen=True)
class NarrowProduct(Kernel):
    """A task is `rows` rows, of which the last step back. A block is a panel of channels.

    Arguments: the operands, their rows, the weights, any scales, the initial sums, and those of
    the epilogue. With scales, sums are floats, and the initial ones are for a zero of 1.
    """

    product: Product
    bits: int
    depth: int
    block: int
    """How many weights share a scale, or are summed before the fields are parted."""
    scale: DType | None
    channels: int
    rows: int
    epilogue: Epilogue

    @property
    def fields(self) -> int:
        return 8 * self.product.weight.itemsize // self.bits

    def emit(self, function: Function, arguments: Arguments) -> None:
        operands, rows = arguments.pointer(self.product.operand), arguments.size()
        weights = arguments.pointer(INT32)
        scales = arguments.pointer(self.scale) if self.scale else None
        initial = arguments.pointer(FLOAT32 if scales else INT32)
        writer, lanes = EpilogueWriter(self.epilogue, arguments), function.target.lanes

        def panel(number: Index, channels: int) -> None:
            channel = number * (VECTORS * lanes)
            own_weights = weights + number * (self.depth * self.bits * VECTORS * lanes // 32)
            own_scales = scales and scales + channel * (self.depth // self.block)
            starts = [(initial + channel + vector * lanes).load(lanes) for vector in range(VECTORS)]
            with function.loop(*arguments.tasks) as task:
                row = xp.minimum(task.index * self.rows, rows - self.rows)
                totals = self._sums(operands + row * self.depth, own_weights, own_scales)
                pieces = []
                for r in range(self.rows):
                    zero: Index = 1
                    if scales and writer.samples:
                        sample = writer.samples + (row + r) * SAMPLE_WORDS
                        zero = (sample + SAMPLE_ZERO).view(INT32).load().astype(FLOAT32)
                    for vector, first in enumerate(range(0, channels, lanes)):
                        sums = totals[r * VECTORS + vector] + starts[vector] * zero
                        used = min(lanes, channels - first)
                        pieces.append(Piece(sums, used, r * self.channels + first, first, r))
                writer.write(pieces, row * self.channels + channel, channel, row)

        with self.epilogue.finish.float_mode(function):
            each_panel(self.channels, VECTORS * lanes, arguments.blocks, panel)

    def _sums(self, x: Pointer, weights: Pointer, scales: Pointer | None) -> list[Value]:
        """`VECTORS` for each row."""
        function, lanes = x.function, x.function.target.lanes
        shifts = [vector % self.fields * self.bits for vector in range(VECTORS)] * self.rows
        zeros = [function.constant(0, FLOAT32 if scales else INT32, lanes)] * len(shifts)
        with function.loop(0, self.depth // self.block, carried=[x, weights, *zeros]) as loop:
            x, weights, *totals = loop.carried
            weights, sums = self._block_sums(x, weights)
            if scales:
                own = scales + loop.index * (VECTORS * lanes)
                factors = [(own + v * lanes).load(lanes).astype(FLOAT32) for v in range(VECTORS)]
                terms = zip(sums, factors * self.rows, totals)
                totals = [multiply_add(s.astype(FLOAT32), f, total) for s, f, total in terms]
            else:
                totals = [total + (s >> shift) for total, s, shift in zip(totals, sums, shifts)]
            loop.carried = [x + self.block, weights, *totals]
        totals = loop.carried[2:]
        return [total * 0.5**shift for total, shift in zip(totals, shifts)] if scales else totals

    def _block_sums(self, x: Pointer, weights: Pointer) -> tuple[Pointer, list[Value]]:
        """The next block's weights, and this one's sums, each still shifted as its field is."""
        function, group = x.function, self.product.group
        steps = self.block // group
        unrolled = int(np.gcd(steps, _STEPS_PER_TURN))
        zeros = [function.constant(0, INT32, function.target.lanes)] * (self.rows * (VECTORS + 1))
        with function.loop(0, steps, unrolled, [weights, *zeros]) as loop:
            for step in range(unrolled):
                loop.carried = self._step(x + (loop.index + step) * group, *loop.carried)
        weights, *raw = loop.carried
        sums = []
        for row in range(self.rows):
            *own, offsets = raw[row * (VECTORS + 1) :][: VECTORS + 1]
            for first in range(0, VECTORS, self.fields):
                whole, *upper = own[first : first + self.fields]
                *lower, top = whole - sum(upper), *upper
                sums += [s + (offsets << field * self.bits) for field, s in enumerate(lower)]
                sums.append(top)
        return weights, sums

    def _step(self, x: Pointer, weights: Pointer, *totals: Value) -> list[Pointer | Value]:
        """The lowest field needs no mask: it is what the others leave of the whole element."""
        function, lanes = x.function, x.function.target.lanes

        def in_each_element(pattern: int) -> Value:
            elements = np.full(self.product.group, pattern).astype(self.product.weight)
            return function.constant(elements.view(INT32)[0], INT32, lanes)

        masks = [((1 << self.bits) - 1) << field * self.bits for field in range(1, self.fields)]
        factors = []
        for _ in range(VECTORS // self.fields):
            whole, weights = weights.load(lanes), weights + lanes
            factors += [whole, *(whole & in_each_element(mask) for mask in masks)]
        factors.append(in_each_element(-(1 << self.bits - 1)))
        words = [(x + r * self.depth).view(INT32).load().splat(lanes) for r in range(self.rows)]
        pairs = ((word, factor) for word in words for factor in factors)
        return [weights, *(self.product.accumulate(t, *pair) for t, pair in zip(totals, pairs))]
