"""Tell someone at a terminal that a long wait is not a hang."""

import contextlib
import itertools
import sys
import threading
from collections.abc import Iterator

_ERASE_LINE = "\r\x1b[K"


@contextlib.contextmanager
def showing_progress(activity: str) -> Iterator[None]:
    """After a second, count the seconds on standard error if that is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    finished = threading.Event()

    def count() -> None:
        for seconds in itertools.count(1):
            if finished.wait(1):
                print(_ERASE_LINE * (seconds > 1), end="", file=sys.stderr, flush=True)
                return
            print(f"{_ERASE_LINE}{activity}... {seconds} s", end="", file=sys.stderr, flush=True)

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        finished.set()
        counter.join()
