"""Decode boxes, and choose among those that overlap. A box is (top, left, bottom, right)."""

import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cker.types import Array, DataError, Namespace, Operand

# Candidates are compared a block at a time, since the first block usually fills the output.
_BLOCK = 48

BoxLookup: TypeAlias = Callable[[Array], Array]
"""Gives the boxes at these indices, so that only those that compete need decoding."""


def overlap(a: Sequence[Operand], b: Sequence[Operand], xp: Namespace = np) -> Operand:
    """The intersection over union of two boxes; 0 where either has no area."""
    area_a, area_b = ((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    height, width = (
        xp.maximum(xp.minimum(a[axis + 2], b[axis + 2]) - xp.maximum(a[axis], b[axis]), 0)
        for axis in (0, 1)
    )
    shared = height * width
    return xp.where(shared > 0, shared / (area_a + area_b - shared), 0)


def overlaps(first: Array, second: Array) -> Array:
    """The `overlap` of every pair."""
    return np.asarray(overlap(list(first.T[:, :, None]), list(second.T[:, None, :])))


def decode_extent(*values: Operand, scales: Sequence[Operand], xp: Namespace = np) -> list[Operand]:
    """Both ends along one axis, from an offset and a growth, and an anchor's centre and size."""
    offset, growth, centre, size = (x.astype(np.float64) for x in values)
    middle = (offset / scales[0] * size + centre).astype(np.float32)
    half = (0.5 * xp.exp(growth / scales[1]) * size).astype(np.float32)
    return [middle - half, middle + half]


def decode_boxes(encodings: Array, anchors: Array, scales: tuple[float, ...]) -> Array:
    """Corners from offsets to anchors. Both are given as (y, x, height, width)."""
    values = encodings[:, :2], encodings[:, 2:4], anchors[:, :2], anchors[:, 2:]
    return np.concatenate(decode_extent(*values, scales=(scales[:2], scales[2:])), axis=1)


class Suppression(NamedTuple):
    score_threshold: np.float32
    overlap_threshold: np.float32

    def select(self, scores: Array, boxes_at: BoxLookup, limit: int) -> Array:
        """The best boxes that overlap no better one. Of equal scores, the first is better."""
        candidates = np.flatnonzero(scores >= self.score_threshold)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        kept = candidates[:0]
        for start in range(0, len(candidates), _BLOCK):
            if len(kept) >= limit:
                break
            contenders = np.concatenate([kept, candidates[start : start + _BLOCK]])
            boxes = boxes_at(contenders)
            kept = contenders[_survivors(overlaps(boxes, boxes) > self.overlap_threshold, limit)]
        return kept


def _survivors(clashes: Array, limit: int) -> list[int]:
    alive, survivors = np.ones(len(clashes), bool), list[int]()
    while len(survivors) < limit and alive[best := int(alive.argmax())]:
        survivors.append(best)
        alive &= ~clashes[best]
        alive[best] = False
    return survivors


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
    sigma: Array | float = 0.0,
) -> tuple[Array, Array, int]:
    """The selected indices and their scores, padded with zeros to `limit`, and their count.

    With a positive `sigma`, each smaller overlap lowers a box's score (Soft-NMS).
    """
    if sigma < 0:
        raise DataError(f"sigma: expected at least 0, found {sigma}")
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
            score = _decay(score, overlaps(box, rivals)[0], sigma)
        if score > score_threshold:
            _push(heap, float(score), best.index, count)
        if score == -best:
            indices[count], final_scores[count] = best.index, score
            count += 1
            suppressed |= overlaps(box, boxes)[0] >= overlap_threshold
            suppressed[best.index] = True
    return indices, final_scores, count


def _decay(score: np.float32, shares: Array, sigma: Array | float) -> np.float32:
    weights = np.exp(np.float32(-0.5 / sigma) * shares * shares, dtype=np.float64)
    return np.float32(np.multiply.reduce(weights.astype(np.float32), initial=score))
