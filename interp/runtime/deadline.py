"""The time that a run has left. It is checked wherever the run comes back to Python."""

import time
from collections.abc import Callable
from contextvars import ContextVar

from interp.errors import TimeLimitError


class _Deadline:
    """Its clock starts at the first check, which comes after a first run has compiled its code."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end: float | None = None

    def check(self) -> None:
        if self._end is None:
            self._end = time.monotonic() + self._seconds
        elif time.monotonic() > self._end:
            raise TimeLimitError(f"the run has taken longer than timeout={self._seconds:g} seconds")


_deadline: ContextVar[_Deadline | None] = ContextVar("deadline", default=None)


def check_deadline() -> None:
    if deadline := _deadline.get():
        deadline.check()


def with_timeout[**Parameters, Result](
    run: Callable[Parameters, Result], seconds: float | None
) -> Callable[Parameters, Result]:
    """Without a timeout it is `run` itself, so that nobody else pays for this."""
    if seconds is None:
        return run

    def run_in_time(*arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
        token = _deadline.set(_Deadline(seconds))
        try:
            return run(*arguments, **named)
        finally:
            _deadline.reset(token)

    return run_in_time
