"""The loop of every reduction: down the middle axis of [outer, length, width]."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cker.reduction import Combination, identity
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import Combine
from interp.codegen.emit.types import INT32, UINT8
from interp.codegen.emit.value import Value, split, where
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import DType

COMBINE: dict[Combination, Combine] = {
    "add": operator.add,
    "multiply": operator.mul,
    "maximum": xp.maximum,
    "minimum": xp.minimum,
}


class Stage(NamedTuple):
    """A reduction may take several launches, which hand partial results from one to the next."""

    is_first: bool
    is_last: bool


@dataclass(frozen=True)
class Fold(ABC):
    """What a reduction computes. Its input, partial results and results are lists of planes."""

    combination: Combination
    inputs: tuple[DType, ...]
    partials: tuple[DType, ...]

    @abstractmethod
    def terms(self, stage: Stage, row: list[Value], top: list[Value], index: Value) -> list[Value]:
        """What row `index` adds to each total. `top` is the first of the rows being combined."""

    def partial(
        self, stage: Stage, totals: list[Value], top: list[Value], count: Value
    ) -> list[Value]:
        """The partial results of `count` rows."""
        return totals

    @abstractmethod
    def finish(self, partials: list[Value], constants: Pointer) -> list[Value]:
        """The results, given partial results that cover everything."""


@dataclass(frozen=True)
class Reduction(Kernel):
    """A task is a chunk of the rows of one outer index. A block is `columns` of the width.

    Arguments: the length, a chunk's length, the chunks, the width, the fold's constants, the planes
    that are read, and those that are written, which are [outer, chunks, width].
    """

    fold: Fold
    stage: Stage
    columns: int
    rows: int
    """How many rows a vector spans. If several, `columns` is the width. At most the length."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        length, chunk, chunks, width = (arguments.size() for _ in range(4))
        fold, stage, constants = self.fold, self.stage, arguments.pointer(UINT8)
        planes = [*map(arguments.pointer, fold.inputs if stage.is_first else fold.partials)]
        outputs = [arguments.pointer(UINT8) for _ in fold.partials]
        with function.loop(*arguments.tasks) as task, function.loop(*arguments.blocks) as block:
            outer, start = task.index, function.index(0)
            if not stage.is_last:
                outer, start = outer.quotient(chunks), outer.remainder(chunks) * chunk
            column = xp.minimum(block.index * self.columns, width - self.columns)
            sources = [plane + outer * length * width + column for plane in planes]
            results = self._combine_rows(sources, width, start, xp.minimum(start + chunk, length))
            if stage.is_last:
                results = fold.finish(results, constants)
            for output, result in zip(outputs, results):
                (output.view(result.dtype) + task.index * width + column).store(result)

    def _combine_rows(
        self, sources: Sequence[Pointer], width: Value, start: Value, stop: Value
    ) -> list[Value]:
        function, fold, count = width.function, self.fold, self.rows * self.columns
        # LLVM carries any other number of lanes around a loop as scalars.
        combine, lanes = COMBINE[fold.combination], 1 << (count - 1).bit_length()
        top = [(source + start * width).load(self.columns) for source in sources]
        tops = [value.splat(lanes) for value in top]
        lane_rows = function.constant(0, INT32, lanes)
        if self.rows > 1:
            lane_rows = function.vector([lane // self.columns for lane in range(lanes)], INT32)

        def terms(index: Value) -> list[Value]:
            row = [(source + index * width).load(count, lanes) for source in sources]
            return fold.terms(self.stage, row, tops, lane_rows + index.astype(INT32))

        # The last vector ends with the rows, so it may repeat some that the loop will take.
        totals = terms(stop - self.rows)
        if self.rows > 1 and fold.combination in ("add", "multiply"):
            is_repeated = lane_rows < ((start - stop) & (self.rows - 1)).astype(INT32)
            totals = [where(is_repeated, identity(fold.combination, t.dtype), t) for t in totals]
        with function.loop(start, stop - self.rows, self.rows, totals) as loop:
            loop.carried = list(map(combine, loop.carried, terms(loop.index)))
        totals = [total[:count] for total in loop.carried]
        while totals[0].lanes > self.columns:
            totals = [combine(*split(total, total.lanes // 2)) for total in totals]
        top = [value[: self.columns] for value in tops]
        return fold.partial(self.stage, totals, top, stop - start)
