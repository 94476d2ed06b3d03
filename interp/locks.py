"""A lock that neither Ctrl-C nor a fork leaves held."""

import os
import threading
import weakref
from collections.abc import Callable


class Lock:
    """It takes a function, since Python 3.14 may interrupt a `with` before it guards its block."""

    def __init__(self) -> None:
        self._renew()
        _locks.add(self)

    def _renew(self) -> None:
        self._lock = threading.RLock()  # which knows its owner
        self.locked = self._lock.locked

    def holding[*Given, Result](self, work: Callable[[*Given], Result], *given: *Given) -> Result:
        lock = self._lock
        try:
            lock.acquire()
            return work(*given)
        finally:
            # Any call that came first, such as that of `suppress`, could be interrupted.
            try:  # noqa: SIM105
                lock.release()
            except RuntimeError:  # Ctrl-C came during the wait
                pass

    def delay_forks(self) -> None:
        """From now on, a fork waits until nobody holds it."""
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=lambda: self._lock.acquire(), after_in_parent=lambda: self._lock.release()
            )


_locks: weakref.WeakSet[Lock] = weakref.WeakSet()


def _renew_all() -> None:
    """The threads that held them do not live on in a child."""
    for lock in _locks:
        lock._renew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_all)
