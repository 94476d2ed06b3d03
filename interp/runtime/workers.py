"""The threads that help with a run. All the models of a process share them.

A worker is a Python thread that polls its mailbox inside generated code, with the GIL released.
When no run is under way for a while it returns, and sleeps on a lock until a run wakes it.
"""

import ctypes
import os
import threading

import numpy as np

from interp.codegen.calling import MAILBOX_WORDS, Code
from interp.ir import Array
from interp.locks import Lock
from interp.runtime.arena import allocate

MOST_THREADS = 256
_PATIENCE = 20_000  # polls; a few hundred microseconds

_SERVE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64)


class _Worker(threading.Thread):
    def __init__(self, serve: Code, mailbox: Array, in_use: Lock) -> None:
        """It holds the code and the mailbox, since it may still poll at exit."""
        super().__init__(name="interp-worker", daemon=True)
        self._serve, self._mailbox, self._in_use = serve, mailbox, in_use
        self._alarm = threading.Lock()
        self._is_retired = False

    def run(self) -> None:
        poll, address = _SERVE(self._serve.address), self._mailbox.ctypes.data
        while self._alarm.acquire() and not self._is_retired:
            poll(address, _PATIENCE)
            # Nothing could wake it within a run, which would then end on one thread.
            while self._in_use.locked() and not self._is_retired:
                poll(address, _PATIENCE)

    def wake(self) -> None:
        if self._alarm.locked():
            self._alarm.release()

    def retire(self) -> None:
        self._is_retired = True
        self.wake()
        self.join()


class Workers:
    def __init__(self) -> None:
        self._start_afresh()
        # A child has none of the threads, and may be born while a run holds them.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._retire_if_idle, after_in_child=self._start_afresh)

    def wake(self, count: int, serve: Code) -> None:
        """Have at least `count` workers polling soon. The caller holds `in_use`."""
        for worker in self._workers[:count]:
            worker.wake()
        while len(self._workers) < count:
            mailbox = self._mailboxes[(len(self._workers) + 1) * MAILBOX_WORDS :]
            worker = _Worker(serve, mailbox, self.in_use)
            worker.start()
            self._workers.append(worker)

    def _start_afresh(self) -> None:
        self.in_use = Lock()
        """One run has the workers at a time. Any other does its parts by itself."""
        self._mailboxes = allocate(MOST_THREADS * MAILBOX_WORDS * 8).view(np.int64)
        self._mailboxes[...] = 0
        self.address: int = self._mailboxes.ctypes.data
        self._workers: list[_Worker] = []

    def _retire_if_idle(self) -> None:
        """Python warns of a fork in a process that has threads. The next run starts new ones."""
        if not self.in_use.locked():
            self.in_use.holding(self._retire)

    def _retire(self) -> None:
        while self._workers:
            self._workers.pop().retire()


WORKERS = Workers()
