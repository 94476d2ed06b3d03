"""What a worker does. All of it pickles, and the model compiles wherever it arrives."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from interp.api import Model
from interp.errors import Error, SetupError
from interp.ir import Array
from interp.runtime.inputs import gather_inputs
from interp.runtime.session import Session
from interp.tools.answers import Scores
from interp.tools.batch.results import Form
from interp.tools.batch.truth import Truth
from interp.tools.media.options import Reading
from interp.tools.predict import Predictor

RANKS = 5  # for top-5 accuracy


class Sample(NamedTuple):
    name: str
    sources: tuple[Any, ...]
    """For each input, a path, a `File` or an array, or else the error that reading one gave."""
    truth: Truth | None


class Outcome(NamedTuple):
    record: bytes
    rank: int | None = None
    """The true class's place among the first `RANKS`, from 0."""
    error: str = ""


@dataclass(frozen=True)
class Job:
    model: Model
    signature: str | None
    reading: Reading | None
    form: Form
    judged: Scores | None
    """The scores that are held against the truth."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Job, tuple(getattr(self, field.name) for field in fields(self))

    @functools.cached_property
    def predictor(self) -> Predictor:
        predictor = Predictor(self.model.signature(self.signature), reading=self.reading)
        predictor.meanings = list(self.form.meanings)  # the label file may be on another machine
        return predictor

    def process(self, samples: Sequence[Sample]) -> list[Outcome]:
        """Safe from any thread, since the state is in a session of the call's own."""
        session = self.model.signature(self.signature).session()
        return [self._outcome(sample, session) for sample in samples]

    def _outcome(self, sample: Sample, session: Session) -> Outcome:
        predictor, truth = self.predictor, sample.truth
        try:
            for source in sample.sources:
                if isinstance(source, Error):
                    raise source
            feed = predictor.reader.read(sample.sources)
        except SetupError:
            raise
        except Error as error:
            return Outcome(self.form.gap(), error=str(error))
        try:
            session.reset()
            prediction = predictor.answer(feed, functools.partial(run_in, session))
            record = self.form.record(sample.name, truth.text if truth else "", prediction)
        except Error as error:
            return Outcome(self.form.gap(), error=f"{sample.name}: {error}")
        if truth and self.judged:
            best = enumerate(self.judged.read(prediction.outputs))
            ranks = (rank for rank, s in best if s.id in truth.classes and not math.isnan(s.score))
            return Outcome(record, next(ranks, None))
        return Outcome(record)


def run_in(session: Session, *inputs: Array) -> dict[str, Array]:
    for position, array in enumerate(gather_inputs(session.inputs, inputs, {})):
        session.set_input(position, array)
    session.run()
    return {port.name: session.output(port.name).copy() for port in session.outputs}
