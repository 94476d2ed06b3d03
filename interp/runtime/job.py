"""Jobs: the tables of calls that the driver walks, and the call that runs one."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple

from interp.codegen.calling import FRAME, Code
from interp.errors import ExecutionError
from interp.ir import Array
from interp.runtime.deadline import check_deadline
from interp.runtime.pace import Pace
from interp.runtime.workers import WORKERS

_RUN = ctypes.CFUNCTYPE(ctypes.c_int32)  # without declared arguments, ctypes converts none


class _Frame(ctypes.Structure):
    """The argument of the driver's `Run`."""

    _fields_ = tuple((name, ctypes.c_void_p) for name in FRAME)


class Job(NamedTuple):
    table: Array
    """As `codegen.driver` describes it."""
    kernel_words: list[int]
    """Where the table has the address of a kernel."""
    run: int
    serve: int
    """The addresses of the driver's functions. `serve` is used only if there are helpers."""
    helpers: int
    faults: dict[int, str]
    """The message for each status. It is empty where the first launch has paused, and goes on."""

    def moved(self, distance: int) -> Job:
        """For the same code at other addresses."""
        table = self.table.copy()
        table[self.kernel_words] += distance
        return self._replace(table=table, run=self.run + distance, serve=self.serve + distance)

    def bind(self, addresses: Array, library: object) -> Callable[[], None]:
        """The call, over regions at `addresses`. It holds `library`, which holds the code."""
        frame = _Frame(addresses.ctypes.data, self.table.ctypes.data)
        frame.referents = (addresses, self.table, library)
        run, argument = _RUN(self.run), ctypes.byref(frame)
        helpers, serve = self.helpers, Code(self.serve, library)

        def call() -> None:
            while status := run(argument):
                if self.faults[status]:
                    raise ExecutionError(self.faults[status])
                check_deadline()

        def call_alone() -> None:
            frame.mailboxes = None
            call()

        def share() -> None:
            WORKERS.wake(helpers, serve)
            frame.mailboxes = WORKERS.address
            call()

        def call_with_workers() -> None:
            return call_alone() if WORKERS.in_use.locked() else WORKERS.in_use.holding(share)

        return Pace(call_with_workers, call_alone).run if helpers else call
