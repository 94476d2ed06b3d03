"""The threads that help with a run. All the models of a process share them.

A worker is a Python thread that polls its mailbox inside generated code, with the GIL released.
When no part comes for a while it returns, and sleeps on a lock until a run wakes it.
"""

from __future__ import annotations

import ctypes
import os
import threading

import numpy as np

from interp.codegen.calling import MAILBOX_WORDS, Code
from interp.ir import Array
from interp.runtime.arena import allocate

MOST_THREADS = 256
_PATIENCE = 20_000  # polls; a few hundred microseconds

_SERVE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64)


class Workers:
    def __init__(self) -> None:
        self._start_afresh()
        # A child has none of the threads, and may be born while a run holds them.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    def _start_afresh(self) -> None:
        self.in_use = threading.Lock()
        """One run has the workers at a time. Any other does its parts by itself."""
        self._mailboxes = allocate(MOST_THREADS * MAILBOX_WORDS * 8).view(np.int64)
        self._mailboxes[...] = 0
        self.address: int = self._mailboxes.ctypes.data
        self._alarms: list[threading.Lock] = []

    def wake(self, count: int, serve: Code) -> None:
        """Have at least `count` workers polling soon. The caller holds `in_use`."""
        for alarm in self._alarms[:count]:
            if alarm.locked():
                alarm.release()
        while len(self._alarms) < count:
            alarm = threading.Lock()
            # As a view, it keeps the memory alive for a worker that still polls at exit.
            mailbox = self._mailboxes[(len(self._alarms) + 1) * MAILBOX_WORDS :]
            arguments = (alarm, serve, mailbox)
            threading.Thread(None, _work, "interp-worker", arguments, daemon=True).start()
            self._alarms.append(alarm)


def _work(alarm: threading.Lock, serve: Code, mailbox: Array) -> None:
    poll, address = _SERVE(serve.address), mailbox.ctypes.data
    while True:
        alarm.acquire()
        poll(address, _PATIENCE)


WORKERS = Workers()
