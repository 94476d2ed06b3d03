"""Non-maximum suppression in which an overlap may lower a score, and not only rule a box out."""

import heapq

import numpy as np

from cker.detection import overlaps
from cker.types import Array, DataError, Namespace, Operand

NEGATIVE_SIGMA = "sigma is negative"


class _Candidate(float):
    """A negated score. Nothing else is compared, so ties leave the heap as they do in TFLite."""

    __slots__ = ("compared", "index")
    index: int
    compared: int
    """How many of the selected boxes have already lowered the score."""


def _push(heap: list[_Candidate], score: float, index: int, compared: int) -> None:
    candidate = _Candidate(-score)
    candidate.index, candidate.compared = index, compared
    heapq.heappush(heap, candidate)


def non_max_suppression(
    boxes: Array,
    scores: Array,
    limit: Array,
    overlap_threshold: Array,
    score_threshold: Array,
    sigma: Operand = 0.0,
) -> tuple[Array, Array, int]:
    """The selected indices and their scores, padded with zeros to `limit`, and their count.

    With a positive `sigma`, each smaller overlap lowers a box's score (Soft-NMS).
    """
    if sigma < 0:
        raise DataError(NEGATIVE_SIGMA)
    boxes = np.sort(boxes.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    heap: list[_Candidate] = []
    for index in np.flatnonzero(scores > score_threshold).tolist():
        _push(heap, scores[index], index, 0)
    indices, final_scores = np.zeros(limit, np.int32), np.zeros(limit, np.float32)
    suppressed, count, wanted = np.zeros(len(boxes), bool), 0, min(int(limit), len(heap))
    while heap and count < wanted:
        best = heapq.heappop(heap)
        if suppressed[best.index]:
            continue
        box, score = boxes[best.index, None], np.float32(-best)
        if sigma > 0:
            rivals = boxes[indices[best.compared : count][::-1]]
            score = np.multiply.reduce(decay(overlaps(box, rivals)[0], sigma), initial=score)
        if score > score_threshold:
            _push(heap, float(score), best.index, count)
        if score == -best:
            indices[count], final_scores[count] = best.index, score
            count += 1
            suppressed |= overlaps(box, boxes)[0] >= overlap_threshold
            suppressed[best.index] = True
    return indices, final_scores, count


def decay(share: Operand, sigma: Operand, xp: Namespace = np) -> Operand:
    """The factor by which an overlap lowers a score."""
    return xp.exp((-0.5 / sigma * share * share).astype(np.float64)).astype(np.float32)
