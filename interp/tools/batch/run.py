"""A data set's way from files, through workers, to a results file."""

import contextlib
import hashlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from interp.api import Model, Runner
from interp.errors import Error, SetupError
from interp.formats import write_tflite
from interp.formats.places import blaming
from interp.runtime.inputs import gather_inputs, split_batch
from interp.runtime.ports import Port
from interp.runtime.settings import usable_cpus
from interp.tools.answers import Labels, Meaning, Scores, meanings_of
from interp.tools.batch import pools
from interp.tools.batch.data import DataSet, Stack, open_data
from interp.tools.batch.job import RANKS, Job, Sample, run_in
from interp.tools.batch.journal import Journal, Tally, journal_paths
from interp.tools.batch.results import FORMS
from interp.tools.batch.truth import Truth, read_truths
from interp.tools.files import PathLike
from interp.tools.media.options import Reading
from interp.tools.media.reader import Reader

_CHUNK_SAMPLES, _CHUNK_BYTES = 64, 8 << 20


def batch(
    model: Model,
    data: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    truth: PathLike | None = None,
    labels: Labels = None,
    top: int | None = None,
    min_score: float | None = None,
    reading: Reading | None = None,
    signature: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Tally], object] = lambda tally: None,
) -> Tally:
    """Write a record for each sample, in order, or resume a run that was interrupted.

    Args:
        model: Load it with `threads=1`, since each worker gets a copy.
        data: A folder, a glob, a table or stacked arrays. For several inputs, a list of those in
            the model's order or as NAME=DATA, or one .npz file.
        output: A .csv, .jsonl or .npy file.
        truth: A file of true labels, or `"folders"` for the name of each sample's folder.
        workers: Processes on this machine. By default, one for each CPU.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        on_progress: Called at the start, and whenever more samples are done.
    """
    runner, output = model.signature(signature), Path(output)
    if output.suffix not in FORMS:
        raise SetupError(f"{output}: the name must end in one of {', '.join(FORMS)}")
    meanings = meanings_of(runner, labels, top or (RANKS if truth else None), min_score)
    reader = Reader(runner, reading)
    given = [path for path in (truth, labels) if isinstance(path, str | os.PathLike)]
    samples = open_data(_arguments(data), reader, [output, *journal_paths(output), *given])
    _check_stacks(samples, reader, output)
    form = FORMS[output.suffix](_outputs(runner, reader, samples), meanings, truth is not None)
    job = Job(model, signature, reading, form, _judged(meanings) if truth else None)
    truths = read_truths(truth, samples.leader, job.judged) if truth and job.judged else None
    header, fingerprint = form.header(len(samples)), _fingerprint(job, samples, truths)
    with blaming(output):
        journal = Journal(output, fingerprint, header, len(samples))
    try:
        on_progress(journal.tally)
        starts = range(journal.tally.done, len(samples), _chunk_size(job, samples))
        results = _results(job, _chunks(samples, truths, starts), len(starts), workers, scheduler)
        with contextlib.closing(results):
            for outcomes in results:
                with blaming(output):
                    journal.append(outcomes)
                on_progress(journal.tally)
    finally:
        with blaming(output):
            journal.close()
    return journal.tally


def _arguments(data: PathLike | Sequence[PathLike]) -> list[str]:
    paths = [data] if isinstance(data, str | os.PathLike) else data
    return [os.fspath(path) for path in paths]


def _judged(meanings: Sequence[Meaning]) -> Scores:
    scores = [meaning for meaning in meanings if isinstance(meaning, Scores)]
    if not scores:
        raise SetupError("no output holds scores, so there is nothing to hold against the truth")
    return replace(max(scores, key=lambda meaning: meaning.classes or 0), top=RANKS)


def _check_stacks(samples: DataSet, reader: Reader, output: Path) -> None:
    """A stack's samples are all of one type, so if the first does not suit the model, none does."""
    stacks = [part for part in samples.parts if isinstance(part, Stack)]
    if any(Path(stack.path).resolve() == output.resolve() for stack in stacks):
        raise SetupError(f"{output}: the results would replace the data")
    if len(stacks) == len(samples.parts):
        [frame] = reader.read(list(map(np.zeros_like, samples.sources(range(1))[0]))).frames
        split_batch(reader.ports, gather_inputs(reader.ports, frame, {}), stateful=True)


def _outputs(runner: Runner, reader: Reader, samples: DataSet) -> Sequence[Port]:
    """Where the model leaves an output's size open, the first sample settles it."""
    if any(-1 in port.shape_signature[1:] for port in runner.outputs):
        with contextlib.suppress(Error):  # it is reported when its turn comes
            inputs = reader.read(samples.sources(range(1))[0]).frames[0]
            arrays = run_in(runner.session(), *inputs)
            return [replace(port, shape=arrays[port.name].shape) for port in runner.outputs]
    return runner.outputs


def _fingerprint(job: Job, samples: DataSet, truths: list[Truth] | None) -> str:
    digest, parts = hashlib.sha256(write_tflite(job.model.module)), samples.parts
    digest.update(ascii((job.model.precision, job.signature, job.reading, job.form)).encode())
    for text in (*(part.fingerprint for part in parts), *(truth.text for truth in truths or ())):
        digest.update(ascii(text).encode())
    return digest.hexdigest()


def _chunk_size(job: Job, samples: DataSet) -> int:
    outputs = sum(math.prod(port.shape) * port.dtype.itemsize for port in job.form.outputs)
    return max(1, min(_CHUNK_SAMPLES, _CHUNK_BYTES // (samples.sample_bytes + outputs + 1)))


def _chunks(samples: DataSet, truths: list[Truth] | None, starts: range) -> Iterator[list[Sample]]:
    for start in starts:
        indices = range(start, min(start + starts.step, starts.stop))
        yield [
            Sample(samples.leader.name(index), sources, truths[index] if truths else None)
            for index, sources in zip(indices, samples.sources(indices))
        ]


def _results(
    job: Job, chunks: pools.Chunks, count: int, workers: int | None, scheduler: str | None
) -> pools.Results:
    if scheduler:
        return pools.on_dask(job, chunks, scheduler)
    workers = min(workers or usable_cpus(), count)
    return pools.in_processes(job, chunks, workers) if workers > 1 else pools.here(job, chunks)
