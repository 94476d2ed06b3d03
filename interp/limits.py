"""Bounds on what a model may ask for. They hold wherever a load or a plan is under way."""

import contextlib
import functools
import math
import os
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from interp.errors import ExecutionError, LimitError, SetupError

MAX_RANK = 32  # numpy broadcasts no more
# No memory holds more, and below this no stride overflows, even that of an empty tensor.
MAX_ELEMENTS = 1 << 48


class Limits(NamedTuple):
    """What `interp.load(limits=...)` takes. The defaults are far above what real models need."""

    memory_bytes: int = 4 << 30
    """For one tensor, for all the tensors of one run, and for all folded constants."""
    unpacked_bytes: int = 1 << 30
    """What reading may unpack, densify or unzip, beyond 4 times the file's size."""
    operations: int = 1_000_000
    """A subgraph counts once for each call of it, since a few nested calls multiply without end."""
    nesting: int = 32
    work: int = 10**13
    """Products, or cells pooled, in one operation, which nothing interrupts once it starts."""
    kernel_accesses: int = 100_000
    """Loads and stores in the code of one generated function."""
    timeout: float | None = None
    """The seconds after which a run raises `TimeLimitError`, between two operations."""

    def check(self, name: str, amount: int, what: str) -> None:
        if amount > getattr(self, name):
            raise LimitError(
                f"{what}: {amount:,} is more than the limit {name}={getattr(self, name):,}, "
                "which INTERP_LIMITS or interp.load(limits=...) can raise"
            )


class Budget:
    """The limits of one load or plan, and what it has made so far."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._held = 0
        self._operations = 0

    def count_operation(self) -> None:
        """For an import, in which one node may become any number of operations."""
        self._operations += 1
        self.limits.check("operations", self._operations, "the operations that it becomes")

    def hold(self, array: object, size: int, what: str) -> None:
        """Count a folded constant for as long as it lives."""
        self._held += size
        weakref.finalize(array, self._release, size).atexit = False
        self.limits.check("memory_bytes", self._held, what)

    def _release(self, size: int) -> None:
        self._held -= size


class Allowance:
    """Counts what reading a file unpacks, densifies or unzips, before it is allocated."""

    def __init__(self, file_size: int) -> None:
        # Unpacking 2-bit weights makes a file of any size four times as large.
        self._spent = -4 * file_size

    def spend(self, size: int) -> None:
        self._spent += size
        current_limits().check("unpacked_bytes", self._spent, "what the file expands to")


_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


def current_budget() -> Budget:
    return _budget.get() or _default_budget(os.environ.get("INTERP_LIMITS", ""))


def current_limits() -> Limits:
    return current_budget().limits


def check_memory(size: int, what: str) -> None:
    """Call it before allocating bytes whose number a model chooses."""
    current_limits().check("memory_bytes", size, what)


@contextlib.contextmanager
def applying(limits: Limits) -> Iterator[None]:
    token = _budget.set(Budget(limits))
    try:
        yield
    except MemoryError as error:
        raise out_of_memory(error) from None
    finally:
        _budget.reset(token)


def out_of_memory(error: MemoryError) -> ExecutionError:
    """The machine may have less to give than the limit allows."""
    return ExecutionError(f"out of memory. {error}".rstrip())


@functools.cache
def _default_budget(settings: str) -> Budget:
    """For text such as `memory_bytes=32e9,timeout=2`."""
    return Budget(Limits(**dict(map(_parse_setting, settings.replace(",", " ").split()))))


def _parse_setting(setting: str) -> tuple[str, Any]:
    name, _, text = setting.partition("=")
    with contextlib.suppress(ValueError):
        if name in Limits._fields and 0 < (value := float(text)) < math.inf:
            return name, value if name == "timeout" else int(value)
    raise SetupError(
        f"INTERP_LIMITS: expected NAME=NUMBER with a positive number, found {setting!r}; "
        f"the names are {list(Limits._fields)}"
    )
