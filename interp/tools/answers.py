"""What a model's outputs mean: labelled scores, detections or a mask."""

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from interp.errors import SetupError
from interp.ir import Array
from interp.runtime.ports import Port
from interp.tools.files import PathLike
from interp.tools.media.layout import Layout
from interp.tools.outline import DETECTOR, Maker, Outline, Outputs
from interp.tools.values import TOP_COUNT, real_values, top_indices

if TYPE_CHECKING:
    from interp.api import Runner

MIN_SCORE = 0.5

type Labels = PathLike | Sequence[str] | None


class Score(NamedTuple):
    id: int
    label: str
    score: float


class Detection(NamedTuple):
    """The sides are fractions of the image's width and height."""

    id: int
    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float


class Region(NamedTuple):
    id: int
    label: str
    pixels: int
    share: float


@dataclass
class Meaning(ABC):
    """How to read some of a model's outputs, as a list of `item`s with the best first."""

    kind: ClassVar[str]
    item: ClassVar[Any]

    ports: Sequence[Port]
    classes: int | None
    """None where the model does not tell how many there are."""
    labels: Sequence[str] = field(default=(), kw_only=True)
    top: int = field(default=TOP_COUNT, kw_only=True)

    @abstractmethod
    def read(self, outputs: Outputs) -> list[Any]: ...

    def _label(self, index: int) -> str:
        return self.labels[index] if 0 <= index < len(self.labels) else ""

    def _real(self, outputs: Outputs) -> list[Array]:
        return [real_values(outputs[port.name], port) for port in self.ports]


class Scores(Meaning):
    kind, item = "scores", Score

    def read(self, outputs: Outputs) -> list[Score]:
        """The frames of a clip are averaged."""
        [scores] = self._real(outputs)
        scores = scores.reshape(-1, self.classes or 1)
        scores = scores[0] if len(scores) == 1 else scores.mean(axis=0)
        best = top_indices(scores, self.top).tolist()
        return [Score(index, self._label(index), float(scores[index])) for index in best]


@dataclass
class Detections(Meaning):
    kind, item = "detections", Detection

    min_score: float

    def read(self, outputs: Outputs) -> list[Detection]:
        boxes, classes, scores = (array[0] for array in self._real(outputs)[:3])
        found = []
        for slot in top_indices(scores, self.top):
            # Slots that are left over hold zeros.
            if not scores[slot] < self.min_score and boxes[slot].any():
                index, (top, left, bottom, right) = int(classes[slot]), boxes[slot].tolist()
                box = left, top, right, bottom
                found.append(Detection(index, self._label(index), float(scores[slot]), *box))
        return found


@dataclass
class Mask(Meaning):
    kind, item = "mask", Region

    layout: Layout

    def read(self, outputs: Outputs) -> list[Region]:
        mask = self.mask(outputs)
        indices, counts = np.unique(mask, return_counts=True)
        regions = sorted(zip(indices.tolist(), counts.tolist()), key=lambda pair: -pair[1])
        return [Region(i, self._label(i), n, n / mask.size) for i, n in regions[: self.top]]

    def mask(self, outputs: Outputs) -> Array:
        """The class of each pixel."""
        [values] = self._real(outputs)
        grid = self.layout.pixels(values)
        return np.asarray(grid[..., 0] if self.layout.channels == 1 else grid.argmax(axis=-1))


def meanings_of(
    runner: Runner | Outline,
    labels: Labels = None,
    top: int | None = None,
    min_score: float | None = None,
) -> list[Meaning]:
    """`labels` stand in for the metadata's, on the output with the most classes."""
    outline = Outline.of(runner)
    notes = dict(zip(outline.outputs, outline.output_notes))
    found: list[Meaning] = [*_detections(outline, MIN_SCORE if min_score is None else min_score)]
    for port, maker in zip(outline.outputs, outline.makers):
        if maker.kind != DETECTOR:
            is_labelled = bool(labels or top or notes[port].labels)
            found += filter(None, [_mask(outline, port, maker) or _scores(port, is_labelled)])
    for meaning in found:
        meaning.labels = max((notes[port].labels for port in meaning.ports), key=len)
        meaning.top = top or meaning.top
    if labels is not None:
        _give_labels(found, labels)
    elif missing := [each.missing_labels for each in notes.values() if each.missing_labels]:
        raise SetupError(
            f"the metadata names {missing[0]!r}, which is not attached, so the model may be "
            "truncated; download it again or give --labels"
        )
    return found


def _give_labels(meanings: list[Meaning], labels: PathLike | Sequence[str]) -> None:
    from interp.tools.labels import read_labels  # attached labels need no parser

    if not meanings:
        raise SetupError("no output holds scores, detections or a mask, so labels have no use")
    meaning = max(meanings, key=lambda meaning: meaning.classes or 0)
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels, meaning.classes)
    elif meaning.classes not in (None, len(labels)):
        raise SetupError(f"there are {len(labels)} labels for {meaning.classes} classes")
    meaning.labels = labels


def _detections(outline: Outline, min_score: float) -> Iterator[Detections]:
    """One for each detector whose boxes, classes and scores are all outputs."""
    ports = dict(zip(outline.makers, outline.outputs))
    for boxes in (maker for maker in ports if maker.kind == DETECTOR and maker.slot == 0):
        siblings = [boxes._replace(slot=slot) for slot in range(4)]
        if set(siblings[:3]) <= ports.keys():
            used = [ports[maker] for maker in siblings if maker in ports]
            yield Detections(used, boxes.classes, min_score, top=used[1].shape[-1])


def _mask(outline: Outline, port: Port, maker: Maker) -> Mask | None:
    """Whole numbers in a grid, or a score for each class at each of the input's pixels."""
    images = (Layout.of(each.shape_signature) for each in outline.inputs)
    image = next(filter(None, images), None)
    if image is None or -1 in port.shape_signature[1:]:
        return None
    for layout in Layout.candidates(port.shape):
        if layout.channels == 1 and port.dtype.kind in "iu" and not port.quantization:
            if maker.kind == "ARG_MAX" or port.dtype.itemsize > 1:
                return Mask([port], maker.classes, layout)
        elif layout[:2] == image[:2] and layout.channels not in (1, 3):
            return Mask([port], layout.channels, layout)
    return None


def _scores(port: Port, is_labelled: bool) -> Scores | None:
    """A vector of reals. A short one may well be something else, and is easily read as it is."""
    size = math.prod(port.shape)
    is_real = port.dtype.kind == "f" or (port.quantization and port.dtype.kind in "iu")
    is_vector = (
        size in port.shape and -1 not in port.shape_signature[1:] + port.shape_signature[-1:]
    )
    if is_real and is_vector and size > (0 if is_labelled else TOP_COUNT):
        return Scores([port], size)
    return None
