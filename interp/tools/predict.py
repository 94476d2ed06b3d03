"""From files to answers in one call."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from interp.errors import InputError, OutputNotReadyError
from interp.ir import Array
from interp.tools.answers import Labels, Meaning, Scores, meanings_of
from interp.tools.media.options import Reading
from interp.tools.media.reader import Feed, Reader
from interp.tools.outline import Outline, Outputs, Run

if TYPE_CHECKING:
    from PIL import Image

    from interp.api import Runner


@dataclass(frozen=True)
class Answer:
    meaning: Meaning
    items: list[Any]
    """`Score`s, `Detection`s or `Region`s, with the best first."""
    sample: int | None = None
    """Its number in a batch, or its frame's in a stream."""

    def describe(self) -> dict[str, Any]:
        return {
            "kind": self.meaning.kind,
            "output": self.meaning.ports[0].name,
            "sample": self.sample,
            "items": [item._asdict() for item in self.items],
        }


@dataclass(frozen=True)
class Prediction:
    outputs: dict[str, Array]
    """After several frames, each has a new first axis that counts them."""
    answers: list[Answer]
    frames: int
    photo: Image.Image | None

    @property
    def best(self) -> Any:
        """The first item of the first answer, or None."""
        return next((item for answer in self.answers for item in answer.items), None)


class Predictor:
    """Works out once how to read a model's inputs and outputs, and then serves any number."""

    def __init__(
        self,
        runner: Runner | Outline,
        labels: Labels = None,
        top: int | None = None,
        min_score: float | None = None,
        reading: Reading | None = None,
    ) -> None:
        outline = Outline.of(runner)
        self._run = outline.run
        self.reader = Reader(outline, reading)
        self._is_stream = bool(reading and reading.stream)
        self.meanings = meanings_of(
            outline, labels, top or (1 if self._is_stream else None), min_score
        )

    def __call__(self, /, *sources: Any, **named: Any) -> Prediction:
        return self.answer(self.reader.read(sources, named))

    def answer(self, feed: Feed, run: Run | None = None) -> Prediction:
        """`run` stands in for the runner's own."""
        frames = dict(_results(feed, run or self._run))
        if self._is_stream:
            answers = [
                Answer(meaning, meaning.read(outputs), number)
                for number, outputs in frames.items()
                for meaning in self.meanings
            ]
            return Prediction(_stacked(list(frames.values())), answers, len(frames), feed.photo)
        if len(feed.frames) == 1:
            outputs = dict(frames[0])
            answers = [each for meaning in self.meanings for each in _by_sample(meaning, outputs)]
        else:
            outputs = _stacked(list(frames.values()))
            scores = (meaning for meaning in self.meanings if isinstance(meaning, Scores))
            answers = [Answer(meaning, meaning.read(outputs)) for meaning in scores]
        return Prediction(outputs, answers, len(frames), feed.photo)


def predict(
    runner: Runner,
    /,
    *sources: Any,
    labels: Labels = None,
    top: int | None = None,
    min_score: float | None = None,
    **reading: Any,
) -> Prediction:
    """Run on a path or an array for each input. Further options are the fields of `Reading`.

    >>> predict(interp.load("mobilenet.tflite"), "parrot.jpg").best.label
    'macaw'
    """
    return Predictor(runner, labels, top, min_score, Reading(**reading))(*sources)


def _results(feed: Feed, run: Run) -> Iterator[tuple[int, Outputs]]:
    """A streaming model may take several frames for each result."""
    answered = False
    for number, inputs in enumerate(feed.frames):
        with contextlib.suppress(OutputNotReadyError):
            yield number, run(*inputs)
            answered = True
    if not answered:
        raise InputError(
            f"the model needs more than {len(feed.frames)} frame(s) before it gives an output; "
            "give it more, with --stream"
        )


def _stacked(frames: Sequence[Outputs]) -> dict[str, Array]:
    try:
        return {name: np.stack([outputs[name] for outputs in frames]) for name in frames[0]}
    except ValueError:
        raise InputError("the frames' outputs differ in shape; run one at a time") from None


def _by_sample(meaning: Meaning, outputs: Mapping[str, Array]) -> list[Answer]:
    first = meaning.ports[0]
    count = outputs[first.name].size // max(1, int(np.prod(first.shape)))
    if count == 1:
        return [Answer(meaning, meaning.read(outputs))]
    parts = {port.name: outputs[port.name].reshape(count, *port.shape) for port in meaning.ports}
    samples = ({name: part[sample] for name, part in parts.items()} for sample in range(count))
    return [Answer(meaning, meaning.read(sample), n) for n, sample in enumerate(samples)]
