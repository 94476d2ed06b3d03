"""Non-maximum suppression through a heap, as `cker.soft_suppression` has it."""

from dataclasses import dataclass
from typing import NamedTuple

from cker.detection import overlap
from cker.soft_suppression import NEGATIVE_SIGMA, decay
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import BOOL, FLOAT32, INT32, INT64
from interp.codegen.emit.value import Value, where
from interp.codegen.kernels.heap import Heap
from interp.codegen.kernels.kernel import Arguments, Kernel

_SELECTED = -1  # in place of the count of the boxes that an entry has been compared with


@dataclass(frozen=True)
class SuppressSoftly(Kernel):
    """There is one task. It fills only the slots of the boxes that it selects.

    Arguments: the count of boxes and of slots; the boxes and scores; both thresholds and sigma;
    three planes for the heap; room for the selected boxes; their indices, scores and count.
    """

    faults = (NEGATIVE_SIGMA,)

    def emit(self, function: Function, arguments: Arguments) -> None:
        length, limit = arguments.size(), arguments.size()
        boxes, scores = arguments.pointer(FLOAT32), arguments.pointer(FLOAT32)
        most_overlap, least_score, sigma = (arguments.pointer(FLOAT32).load() for _ in range(3))
        planes = list(map(arguments.pointer, (FLOAT32, INT32, INT32)))
        heap = Heap(planes, lambda a, b: a[0] > b[0])
        kept, indices, final, total = map(arguments.pointer, (FLOAT32, INT32, FLOAT32, INT32))
        rivals, zero = _Rivals(kept, most_overlap, sigma), function.constant(0, INT64)
        function.fail_if(sigma < 0)

        def offer(size: Value, wanted: Value, score: Value, *rest: Value) -> Value:
            wanted &= score > least_score
            with function.when(wanted):
                heap.push(size, [score, *rest])
            return size + wanted

        with function.loop(0, length, carried=[zero]) as loop:
            entry = (scores + loop.index).load(), loop.index, zero
            loop.carried = [offer(loop.carried[0], function.constant(True, BOOL), *entry)]
        with function.repeat([loop.carried[0], zero], enters=loop.carried[0] > 0) as turn:
            size, count = turn.carried
            before, index, compared = heap.pop(size)
            box = _ordered_corners(boxes + 4 * index.astype(INT64))
            score, is_alive = rivals.weigh(box, before, compared, count)
            is_selected = is_alive & (score == before)
            with function.when(is_selected):
                for position, corner in enumerate(box):
                    (kept + 4 * count + position).store(corner)
                (indices + count).store(index)
                (final + count).store(score)
            # A selected box goes back too, which decides the order of equal scores.
            size = offer(size - 1, is_alive, score, index, where(is_selected, _SELECTED, count))
            count += is_selected
            turn.carried, turn.again = [size, count], (size > 0) & (count < limit)
        total.store(turn.carried[1].astype(INT32))


class _Rivals(NamedTuple):
    """The boxes that have been selected."""

    boxes: Pointer
    most_overlap: Value
    sigma: Value

    def weigh(self, box: list[Value], score: Value, first: Value, count: Value) -> list[Value]:
        """The score after the rivals from the `first` on, and whether none rules the box out."""
        function, is_alive = score.function, first != _SELECTED
        with function.repeat([score, is_alive, count], is_alive & (count > first)) as turn:
            score, _, left = turn.carried
            share = overlap(box, [(self.boxes + 4 * left + (n - 4)).load() for n in range(4)], xp)
            is_alive = ~(share >= self.most_overlap)
            # Most boxes do not touch, and need no exponential.
            with function.repeat([score], is_alive & (self.sigma > 0) & (share != 0)) as soft:
                soft.carried = [score * decay(share, self.sigma, xp)]
                soft.again = function.constant(False, BOOL)
            turn.carried = [soft.carried[0], is_alive, left - 1]
            turn.again = is_alive & (left - 1 > first)
        return turn.carried[:2]


def _ordered_corners(box: Pointer) -> list[Value]:
    pairs = [((box + axis).load(), (box + axis + 2).load()) for axis in (0, 1)]
    return [extreme(*pair) for extreme in (xp.minimum, xp.maximum) for pair in pairs]
