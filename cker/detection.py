"""Decode boxes, and choose among those that overlap. A box is (top, left, bottom, right)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cker import primitives
from cker.affine import Affine, dequantize
from cker.indexing import padded
from cker.search import top_k
from cker.types import Array, Namespace, Operand

# Candidates are compared a block at a time, since the first block usually fills the output.
_BLOCK = 48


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


class Suppression(NamedTuple):
    score_threshold: np.float32
    overlap_threshold: np.float32

    def select(self, scores: Array, boxes: Array, limit: int) -> Array:
        """The best boxes that overlap no better one. Of equal scores, the first is better."""
        candidates = np.flatnonzero(scores >= self.score_threshold)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        kept = candidates[:0]
        for start in range(0, len(candidates), _BLOCK):
            if len(kept) >= limit:
                break
            contenders = np.concatenate([kept, candidates[start : start + _BLOCK]])
            clashes = overlaps(boxes[contenders], boxes[contenders]) > self.overlap_threshold
            kept = contenders[_survivors(clashes, limit)]
        return kept


def _survivors(clashes: Array, limit: int) -> list[int]:
    alive, survivors = np.ones(len(clashes), bool), list[int]()
    while len(survivors) < limit and alive[best := int(alive.argmax())]:
        survivors.append(best)
        alive &= ~clashes[best]
        alive[best] = False
    return survivors


class Detector(NamedTuple):
    """The post-processing of an SSD."""

    encodings: tuple[Affine | None, ...]
    """How the offsets, the scores and the anchors are quantised."""
    box_scales: tuple[float, ...]
    classes: int
    suppression: Suppression
    max_boxes: int
    classes_per_box: int
    boxes_per_class: int | None
    """If given, each class is suppressed on its own. Otherwise a box competes with its best."""

    def detect(
        self, offsets: Operand, scores: Operand, anchors: Operand, xp: Namespace = primitives
    ) -> list[Operand]:
        """Boxes, classes and scores, padded with zeros, and the number of boxes."""
        slots = self.max_boxes * self.classes_per_box
        if not (slots and anchors.shape[0]):
            return [np.zeros(size) for size in (4 * slots, slots, slots, 1)]
        corners = self._corners(offsets, anchors, xp)
        scores = scores[0, :, -self.classes :]  # any background class comes first
        select = self._by_class if self.boxes_per_class else self._by_box
        chosen, classes, confidences = select(scores, corners, xp)
        rows, is_box = chosen.shape[0], chosen >= 0
        width = 1 if self.boxes_per_class else self.classes_per_box

        def in_slots(values: Operand, size: int) -> Operand:
            """From a row for each box to `size` numbers for each slot."""
            kept = padded(xp.where(is_box, values, 0).astype(np.float32), width * size, xp)
            return padded(xp.reshape(kept, (rows * width * size,)), slots * size, xp)

        box = [xp.pick(corner, xp.maximum(chosen, 0)) for corner in corners]
        return [
            in_slots(xp.concatenate(box * classes.shape[1], axis=-1), 4),
            in_slots(classes, 1),
            in_slots(confidences, 1),
            xp.sum(xp.reshape(is_box, (1, rows)), axis=-1, keepdims=True),
        ]

    def _corners(self, offsets: Operand, anchors: Operand, xp: Namespace) -> list[Operand]:
        """Both are given as (y, x, height, width)."""

        def extent(axis: int) -> list[Operand]:
            offset, growth, centre, size = (
                self._real(position, operand[:, column]).astype(np.float64)
                for position, operand in ((0, offsets[0]), (2, anchors))
                for column in (axis, axis + 2)
            )
            middle = (offset / self.box_scales[axis] * size + centre).astype(np.float32)
            half = (0.5 * xp.exp(growth / self.box_scales[axis + 2]) * size).astype(np.float32)
            return [middle - half, middle + half]

        (top, bottom), (left, right) = extent(0), extent(1)
        return [top, left, bottom, right]

    def _by_box(self, scores: Operand, corners: list[Operand], xp: Namespace) -> list[Operand]:
        """For each box, a row of its anchor or -1, of its classes, and of their scores."""
        count, limit = scores.shape[0], min(self.max_boxes, scores.shape[0])
        best = self._real(1, xp.reshape(xp.max(scores, axis=-1, keepdims=True), (1, count)))
        chosen = xp.reshape(xp.select_boxes(self.suppression, best, corners, limit), (limit, 1))
        own = xp.pick(scores, xp.maximum(chosen, 0))
        confidences, classes = top_k(own, k=min(self.classes_per_box, self.classes), xp=xp)
        return [chosen, classes, self._real(1, confidences)]

    def _by_class(self, scores: Operand, corners: list[Operand], xp: Namespace) -> list[Operand]:
        assert self.boxes_per_class
        count, classes = scores.shape
        limit = min(self.boxes_per_class, self.max_boxes, count)
        real = self._real(1, xp.reshape(xp.transpose(scores, (1, 0)), (classes, count)))
        chosen = xp.select_boxes(self.suppression, real, corners, limit)
        places = xp.maximum(chosen, 0) + np.arange(classes)[:, None] * count
        own = xp.where(chosen >= 0, xp.pick(xp.reshape(real, (classes * count,)), places), np.nan)
        rows = min(self.max_boxes, classes * limit)
        found = top_k(xp.reshape(own, (classes * limit,)), k=rows, xp=xp)
        confidences, order = (xp.reshape(each, (rows, 1)) for each in found)
        return [xp.pick(xp.reshape(chosen, (classes * limit,)), order), order // limit, confidences]

    def _real(self, position: int, values: Operand) -> Operand:
        """The real numbers that values of an input stand for."""
        encoding = self.encodings[position]
        return dequantize(values, source=encoding) if encoding else values
