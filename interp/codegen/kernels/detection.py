"""Greedy non-maximum suppression, which compares each survivor with all boxes at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cker.detection import Suppression, overlap
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import combine_lanes
from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.emit.value import Value, where
from interp.codegen.kernels.folds import ordered_bits
from interp.codegen.kernels.kernel import Arguments, Kernel

_OUT = np.iinfo(np.int32).min  # the rank of a box that no longer competes


@dataclass(frozen=True)
class SelectBoxes(Kernel):
    """As `cker.primitives.select_boxes`, but it writes only the survivors. A task is a row.

    Arguments: the count of boxes, and the limit; the scores; room for as many ranks; a plane for
    each corner; the output.
    """

    suppression: Suppression
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        count, limit = arguments.size(), arguments.size()
        scores, ranks = arguments.pointer(FLOAT32), arguments.pointer(INT32)
        corners, selected = [arguments.pointer(FLOAT32) for _ in range(4)], arguments.pointer(INT32)
        with function.loop(*arguments.tasks) as task:
            start, own = task.index * count, selected + task.index * limit
            self._select(scores + start, ranks + start, corners, count, own, limit)

    def _select(
        self,
        scores: Pointer,
        ranks: Pointer,
        corners: list[Pointer],
        count: Value,
        selected: Pointer,
        limit: Value,
    ) -> None:
        function = count.function

        def first_ranks(start: Value) -> Value:
            x = (scores + start).load(self.lanes)
            return where(x >= self.suppression.score_threshold, ordered_bits(x), _OUT)

        best = self._rank(ranks, count, first_ranks)
        with function.repeat([function.index(0), best], enters=best >= 0) as turn:
            slot, anchor = turn.carried
            box = [(corner + anchor).load() for corner in corners]
            (selected + slot).store(anchor.astype(INT32))
            (ranks + anchor).store(function.constant(_OUT, INT32))

            def next_ranks(start: Value) -> Value:
                rivals = [(corner + start).load(self.lanes) for corner in corners]
                clashes = overlap(box, rivals, xp) > self.suppression.overlap_threshold
                return where(clashes, _OUT, (ranks + start).load(self.lanes))

            best = self._rank(ranks, count, next_ranks)
            turn.carried, turn.again = [slot + 1, best], (best >= 0) & (slot + 1 < limit)

    def _rank(self, ranks: Pointer, count: Value, rank_at: Callable[[Value], Value]) -> Value:
        """Store new ranks. Returns the first anchor with the highest, or -1 if all are out."""
        function, lanes = count.function, self.lanes
        initial = [function.constant(value, INT32, lanes) for value in (_OUT, -1)]
        with function.loop(0, count, lanes, initial) as loop:
            start, (highest, anchors) = xp.minimum(loop.index, count - lanes), loop.carried
            own = rank_at(start)
            (ranks + start).store(own)
            here = function.vector(range(lanes), INT32) + start.astype(INT32)
            loop.carried = [xp.maximum(own, highest), where(own > highest, here, anchors)]
        highest, anchors = loop.carried
        leaders = where(highest == combine_lanes(highest, xp.maximum), anchors, ~_OUT)
        return combine_lanes(leaders, xp.minimum).astype(count.dtype)
