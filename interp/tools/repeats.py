"""How often to run what is being timed."""

import itertools
import time
from collections.abc import Iterator


def repeats(
    runs: int | None, seconds: float, least: int = 5, most: int | None = None
) -> Iterator[int]:
    """Count to `runs`, or without them for that long, from `least` up to `most`."""
    deadline = time.perf_counter() + seconds
    for run in itertools.islice(itertools.count(), runs or most):
        if not runs and run >= least and time.perf_counter() > deadline:
            return
        yield run
