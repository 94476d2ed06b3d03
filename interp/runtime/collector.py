"""Pause Python's cycle collector while a program is made.

Planning allocates many thousands of objects and frees few. That sets off full collections, which
find nothing and take a third of the time.
"""

import contextlib
import gc
import os
from collections.abc import Iterator

_pauses: set[object] = set()


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Whoever finds it running starts it again, so pauses may nest and overlap."""
    token = object()
    try:
        if gc.isenabled():
            _pauses.add(token)
            gc.disable()
        yield
    finally:
        if token in _pauses:
            gc.enable()
            _pauses.discard(token)


def _end_pauses() -> None:
    """The threads that would have ended them do not live on in a child."""
    if _pauses:
        gc.enable()
        _pauses.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_end_pauses)
