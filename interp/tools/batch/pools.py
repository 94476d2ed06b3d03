"""Where a job runs: here, in a process for each core, or on a Dask cluster."""

import itertools
import multiprocessing
import os
import pickle
import signal
import threading
from collections import UserList, deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, CancelledError, ProcessPoolExecutor
from typing import Any

from interp.errors import Error, ExecutionError, SetupError
from interp.tools.batch.job import Job, Outcome, Sample
from interp.tools.extras import require
from interp.tools.files import File

type Chunks = Iterable[list[Sample]]
type Results = Generator[list[Outcome]]

_CHUNKS_AHEAD = 3  # for each worker
_RESUME = "run the same command again to resume"

_adopted: list[Job] = []


def here(job: Job, chunks: Chunks) -> Results:
    yield from map(job.process, chunks)


def in_processes(job: Job, chunks: Chunks, workers: int) -> Results:
    """Decoding holds the GIL too much for threads. Forking is unsafe once there are threads."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _adopt, (job,))
    try:
        yield from _in_order(lambda chunk: pool.submit(_process, chunk), chunks, lambda: workers)
    except BrokenExecutor:
        raise ExecutionError(f"a worker process died; {_RESUME}") from None
    finally:
        pool.shutdown(cancel_futures=True)


def on_dask(job: Job, chunks: Chunks, address: str) -> Results:
    """Workers get the files' bytes, so they need share no disk with this machine."""
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        # Unlike scattered data, a task's result is made again if the worker that holds it dies.
        shipped = client.submit(pickle.loads, pickle.dumps(job), pure=False)

        def submit(chunk: list[Sample]) -> Any:
            return client.submit(Job.process, shipped, _Parcel(map(_with_bytes, chunk)), pure=False)

        try:
            yield from _in_order(submit, chunks, lambda: sum(client.nthreads().values()) or 1)
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise ExecutionError(f"the cluster failed ({error}); {_RESUME}") from None


def _in_order(
    submit: Callable[[list[Sample]], Any], chunks: Chunks, count_workers: Callable[[], int]
) -> Results:
    """Only a few chunks are under way at once, which bounds the memory."""
    waiting, pending = iter(chunks), deque[Any]()
    while True:
        room = max(0, _CHUNKS_AHEAD * count_workers() - len(pending))
        pending.extend(map(submit, itertools.islice(waiting, room)))
        if not pending:
            return
        yield pending.popleft().result()


class _Parcel(UserList[Sample]):
    """Dask would search a plain list for tasks, and rebuild the tuples in it."""


def _with_bytes(sample: Sample) -> Sample:
    try:
        sources = tuple(File.read(x) if isinstance(x, str) else x for x in sample.sources)
    except Error as error:
        sources = (error,)
    return sample._replace(sources=sources)


def _adopt(job: Job) -> None:
    """Interrupts are the parent's business, and a worker does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _adopted.append(job)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _process(chunk: list[Sample]) -> list[Outcome]:
    return _adopted[0].process(chunk)
