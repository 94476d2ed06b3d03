"""Measure in another process, because LiteRT aborts on some operands that it does not take."""

import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from benchmarks.operators.families import all_cases
from benchmarks.operators.timing import Result, measure

# LiteRT has one thread, so numpy's matrix products get no more. With glibc's own thresholds,
# whether a large array costs page faults depends on what ran before, for LiteRT as for us.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class Worker:
    def __init__(self) -> None:
        os.environ.update(ENVIRONMENT)
        self._process = _start()

    def close(self) -> None:
        self._process.shutdown()

    def measure(self, name: str, seconds: float) -> Result:
        try:
            return self._process.submit(_measure, name, seconds, True).result()
        except BrokenProcessPool:
            self._process = _start()
            return self._process.submit(_measure, name, seconds, False).result()


def _start() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


_cases = functools.cache(all_cases)


def _measure(name: str, seconds: float, with_litert: bool) -> Result:
    try:
        return measure(_cases()[name], seconds, with_litert)
    except Exception as error:
        error.add_note(f"in the case {name!r}")
        raise
