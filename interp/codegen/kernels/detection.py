"""Greedy non-maximum suppression, in which each box competes with the score of its best class."""

from __future__ import annotations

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
from interp.ir import DType

_OUT = np.iinfo(np.int32).min  # the rank of a box that no longer competes


@dataclass(frozen=True)
class SelectBoxes(Kernel):
    """There is one task. It fills only the slots of the boxes that it selects.

    Arguments: the anchors, the classes, the most boxes; the stored scores and their stride; the
    best real scores; a plane for each corner; room for ranks; the four outputs.
    """

    stored: DType
    suppression: Suppression
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        count, classes, limit = (arguments.size() for _ in range(3))
        stored, stride = arguments.pointer(self.stored), arguments.size()
        scores, *corners = (arguments.pointer(FLOAT32) for _ in range(5))
        ranks = arguments.pointer(INT32)
        boxes, labels, confidences, total = (arguments.pointer(FLOAT32) for _ in range(4))

        def first_ranks(start: Value) -> Value:
            x = (scores + start).load(self.lanes)
            return where(x >= self.suppression.score_threshold, ordered_bits(x), _OUT)

        best = self._rank(ranks, count, first_ranks)
        with function.repeat([function.index(0), best], enters=best >= 0) as turn:
            slot, anchor = turn.carried
            box = [(corner + anchor).load() for corner in corners]
            for position, value in enumerate(box):
                (boxes + 4 * slot + position).store(value)
            (confidences + slot).store((scores + anchor).load())
            (labels + slot).store(_first_largest(stored + anchor * stride, classes).astype(FLOAT32))
            (ranks + anchor).store(function.constant(_OUT, INT32))

            def next_ranks(start: Value) -> Value:
                rivals = [(corner + start).load(self.lanes) for corner in corners]
                clashes = overlap(box, rivals, xp) > self.suppression.overlap_threshold
                return where(clashes, _OUT, (ranks + start).load(self.lanes))

            best = self._rank(ranks, count, next_ranks)
            turn.carried, turn.again = [slot + 1, best], (best >= 0) & (slot + 1 < limit)
        total.store(turn.carried[0].astype(FLOAT32))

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


def _first_largest(row: Pointer, length: Value) -> Value:
    function = length.function
    with function.loop(1, length, carried=[function.index(0), row.load()]) as loop:
        (position, largest), x = loop.carried, (row + loop.index).load()
        loop.carried = [where(x > largest, loop.index, position), where(x > largest, x, largest)]
    first: Value = loop.carried[0]
    return first
