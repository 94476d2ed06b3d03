"""The complex FFT of each row, whose real and imaginary parts lie in planes of their own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cker.fft import Complex, Stage, Transform, stages
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import Array


@dataclass(frozen=True)
class ComplexFft(Kernel):
    """A task is a row. Its length is a power of two, and more than 1.

    Arguments: the two planes of the input, those of the output, and the `twiddles`.
    """

    transform: Transform
    length: int

    @property
    def scratch_size(self) -> int:
        return 2 * self.length * self.transform.wide.itemsize

    def twiddles(self) -> Array:
        """For each stage, part and plane, the factor of each butterfly."""
        factors = [
            plane.repeat(stage.sequences)
            for stage in stages(self.length)
            for twiddle in self.transform.twiddles(stage)
            for plane in twiddle
        ]
        return np.concatenate(factors)

    def emit(self, function: Function, arguments: Arguments) -> None:
        scratch, *planes, twiddles = (arguments.pointer(self.transform.wide) for _ in range(6))
        with function.loop(*arguments.tasks) as task:
            rows = [plane + task.index * self.length for plane in planes]
            source, turns = rows[:2], [rows[2:], [scratch, scratch + self.length]]
            for left, stage in zip(reversed(range(len(stages(self.length)))), stages(self.length)):
                self._stage(stage, source, turns[left % 2], twiddles)
                source = turns[left % 2]
                twiddles += 2 * (self.length - self.length // stage.radix)

    def _stage(
        self, stage: Stage, source: Sequence[Pointer], output: Sequence[Pointer], twiddles: Pointer
    ) -> None:
        function, count = twiddles.function, self.length // stage.radix
        lanes = min(count, max(function.target.lanes // 2, 1))
        with function.loop(0, count, lanes) as loop:
            parts = map(Complex, *(_parts(plane, stage, loop.index, lanes) for plane in source))
            planes = range(2 * (stage.radix - 1))
            factors = [(twiddles + loop.index + n * count).load(lanes) for n in planes]
            results = self.transform.butterfly(
                list(parts), list(map(Complex, factors[::2], factors[1::2]))
            )
            for n, result in enumerate(results):
                for plane, values in zip(output, result):
                    (plane + loop.index + n * count).store(values)


def _parts(plane: Pointer, stage: Stage, first: Index, lanes: int) -> list[Value]:
    """What so many butterflies from the `first` on take from a plane."""
    _, radix, run = stage
    if run >= lanes:
        start = plane + ((first & -run) * radix + (first & (run - 1)))
        return [(start + n * run).load(lanes) for n in range(radix)]
    block = (plane + first * radix).load(radix * lanes)
    picks = [lane // run * run * radix + lane % run for lane in range(lanes)]
    return [block.shuffle(pick + n * run for pick in picks) for n in range(radix)]
