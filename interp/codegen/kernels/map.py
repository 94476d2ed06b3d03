"""The map: a chain applied over strided operands. With no links, it is a strided copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import UINT8
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.chain import Chain
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.strided import strided_tasks
from interp.ir import DType

LONGEST_SHUFFLED_STEP = 4


class MapInput(NamedTuple):
    dtype: DType
    step: int | None
    """From one element of a row to the next. None if it is an argument."""


@dataclass(frozen=True)
class Map(Kernel):
    """A task is a row of the output, which is contiguous. A block is `lanes` elements of each row.

    Arguments: the row's length; each input's step along it; the chain's tables; the outer loops.
    """

    inputs: tuple[MapInput, ...]
    output: DType
    chain: Chain
    lanes: int
    outer_axes: int
    short_row: int | None = None
    """The length of a row that is known to be one short block."""
    may_be_short: bool = False
    """Whether a row of run-time length might not fill a block."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        length = arguments.size()
        given = [arguments.size() for _ in self.inputs]
        steps = [
            argument if step is None else step for (_, step), argument in zip(self.inputs, given)
        ]
        tables = arguments.pointer(UINT8) if self.chain.has_tables else None
        dtypes = [*(dtype for dtype, _ in self.inputs), self.output]
        with strided_tasks(arguments, dtypes, self.outer_axes) as starts:
            _Row(self, function, [*steps, 1], tables).emit(starts, length, arguments.blocks)


@dataclass
class _Row:
    kernel: Map
    function: Function
    steps: Sequence[Index]
    tables: Pointer | None

    def emit(self, starts: Sequence[Pointer], length: Value, blocks: tuple[Value, Value]) -> None:
        kernel = self.kernel
        if kernel.short_row:
            self._elements(starts, 0, kernel.short_row, kernel.lanes)
        elif kernel.may_be_short:
            with self.function.either(length < kernel.lanes) as (short, long):
                with short, self.function.loop(0, length) as loop:
                    self._elements(starts, loop.index, 1, 1)
                with long:
                    self._blocks(starts, length, blocks)
        else:
            self._blocks(starts, length, blocks)

    def _blocks(
        self, starts: Sequence[Pointer], length: Value, blocks: tuple[Value, Value]
    ) -> None:
        lanes = self.kernel.lanes
        with self.function.loop(blocks[0] * lanes, blocks[1] * lanes, lanes) as loop:
            # The last block steps back to end with the row.
            self._elements(starts, xp.minimum(loop.index, length - lanes), lanes, lanes)

    def _elements(self, starts: Sequence[Pointer], index: Index, count: int, lanes: int) -> None:
        *sources, destination = (start + index * step for start, step in zip(starts, self.steps))
        values = [_load(source, step, count, lanes) for source, step in zip(sources, self.steps)]
        destination.store(self.kernel.chain.apply(values, self.tables), count)


def _load(source: Pointer, step: Index, count: int, lanes: int) -> Value:
    if isinstance(step, Value):
        return source.gather([step * lane for lane in range(count)]).splat(lanes)
    if step == 0:
        return source.load().splat(lanes)
    if step == 1:
        return source.load(count, lanes)
    span = (count - 1) * abs(step) + 1
    lowest = min(0, (count - 1) * step)
    loaded = (source + lowest).load(span, 1 << (span - 1).bit_length())
    return loaded.shuffle(min(lane, count - 1) * step - lowest for lane in range(lanes))
