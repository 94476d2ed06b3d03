"""The memory of an SVDF: take in each filter's newest input, and weigh all that it holds."""

from dataclasses import dataclass

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import combine_lanes
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import DType


@dataclass(frozen=True)
class WeighMemory(Kernel):
    """As `cker.recurrent.weigh_memory`. A task is a sample.

    Arguments: the newest inputs, the memory, the weights, the sums, and the number of units.
    """

    stored: DType
    """The type of the inputs, the memory and the weights."""
    total: DType
    rank: int
    length: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        newest, memory, weights = (arguments.pointer(self.stored) for _ in range(3))
        sums, units = arguments.pointer(self.total), arguments.size()
        lanes = min(function.target.lanes, 1 << (self.length - 1).bit_length())
        with function.loop(*arguments.tasks) as sample, function.loop(0, units) as unit:
            position = sample.index * units + unit.index
            zeros = function.constant(0, self.total, lanes)
            with function.loop(0, self.rank, carried=[zeros]) as member:
                own = position * self.rank + member.index
                taps = weights + (unit.index * self.rank + member.index) * self.length
                slots, [total] = memory + own * self.length, member.carried
                member.carried = [self._filter((newest + own).load(), slots, taps, total)]
            (sums + position).store(combine_lanes(member.carried[0]))

    def _filter(self, newest: Value, slots: Pointer, taps: Pointer, total: Value) -> Value:
        lanes = total.lanes
        last = (self.length - 1) // lanes * lanes

        def weighed(values: Value, weights: Value) -> Value:
            return values.astype(self.total) * weights.astype(self.total)

        if last:
            with total.function.loop(0, last, lanes, [total]) as loop:
                values = (slots + loop.index + 1).load(lanes)
                (slots + loop.index).store(values)
                loop.carried = [loop.carried[0] + weighed(values, (taps + loop.index).load(lanes))]
            [total] = loop.carried
        count = self.length - last
        picks = [*range(1, count), lanes, *range(count, lanes)]
        values = (slots + last).load(count, lanes).shuffle(picks, newest.splat(lanes))
        (slots + last).store(values, count)
        return total + weighed(values, (taps + last).load(count, lanes))
