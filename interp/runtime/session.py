"""The embedded-style interface: the caller's buffers, and the caller's arena if it has one."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from interp.errors import ExecutionError, InputError
from interp.ir import Array, Shape
from interp.ir.tensor import describe_type
from interp.limits import out_of_memory
from interp.locks import Lock
from interp.runtime import snapshot
from interp.runtime.backend import Call
from interp.runtime.deadline import with_timeout
from interp.runtime.engine import Engine
from interp.runtime.executor import Executor
from interp.runtime.instance import Instance, is_bindable
from interp.runtime.ports import EntryPoint, Port, position_of
from interp.runtime.relay import Leg
from interp.runtime.state import State

if TYPE_CHECKING:
    from concurrent.futures import Future


class Session:
    """Runs one entry point over arrays that stay bound, with state of its own.

    It converts no types. An array that is not contiguous, aligned and in the machine's byte order
    is copied on each run; any other is used in place.
    """

    def __init__(
        self, engine: Engine, entry: EntryPoint, arena: Any = None, state: State | None = None
    ) -> None:
        self.inputs = entry.inputs
        self.outputs = entry.outputs
        self._entry = entry
        self._executor = Executor(engine, state or State())
        self._arena = None if arena is None else _as_arena(arena)
        self._given_inputs: list[Array | None] = [None] * len(entry.inputs)
        self._given_outputs: list[Array | None] = [None] * len(entry.outputs)
        self._results: list[Array] | None = None
        self._instance: Instance | None = None
        self._first_leg: Leg | None = None
        self._is_bound = False
        self._whole_run: Call | None = None
        """If a run is no more than one native call."""
        self._copies_before: list[tuple[Array, Array]] = []
        self._copies_after: list[tuple[Array, Array]] = []
        self._busy = Lock()
        self._pending: Future[None] | None = None
        self._run_in_time = with_timeout(Session._run, engine.limits.timeout)

    @property
    def arena_size(self) -> int:
        """The bytes of arena that the inputs' present shapes need."""
        return self._executor.engine.blueprint(self._entry, self._shapes()).arena_size

    def set_input(self, key: int | str, array: Array) -> None:
        """Bind an input, by position or name. Each run reads what the array holds at that time."""
        self._give(self._given_inputs, position_of(key, self.inputs, "input"), array, "input")

    def set_output(self, key: int | str, array: Array) -> None:
        """Bind an output, by position or name. Each run writes to the array."""
        self._give(self._given_outputs, position_of(key, self.outputs, "output"), array, "output")

    def output(self, key: int | str) -> Array:
        """The last run's output. The next run may overwrite it."""
        if self._results is None:
            raise ExecutionError("there is no output yet: call run() first")
        return self._results[position_of(key, self.outputs, "output")]

    def prepare(self) -> None:
        """Plan, compile and allocate for the inputs' present shapes. `run` does it if need be."""
        self._in_turn(self._prepare)

    def run(self) -> None:
        # A small model takes less time than Python does, so this path makes few calls.
        if self._whole_run and not (self._pending or self._busy.locked()):
            self._busy.holding(self._whole_run)
        else:
            self._in_turn(self._run_in_time, self)

    def run_async(self) -> Future[None]:
        """Run on another thread. The session and its arrays are in use until the future is done."""
        from concurrent.futures import ThreadPoolExecutor

        def start() -> Future[None]:
            pool = ThreadPoolExecutor(1, "interp-session")
            self._pending = pool.submit(lambda: self._busy.holding(self._run_in_time, self))
            pool.shutdown(wait=False)
            return self._pending

        return self._in_turn(start)

    def reset(self) -> None:
        """Put the state back as it was before the first run."""
        self._in_turn(self._executor.state.reset)

    def get_state(self) -> dict[str, Array]:
        """A copy of the state, by name."""
        return self._in_turn(snapshot.get_state, self._executor)

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `get_state` gave. Anything that is left out starts afresh."""
        self._in_turn(snapshot.set_state, self._executor, state)

    def _in_turn[*Given, Result](self, work: Callable[[*Given], Result], *given: *Given) -> Result:
        if self._pending and self._pending.done():
            self._pending = None
        if self._pending or self._busy.locked():
            raise ExecutionError("this session is running; use one session for each thread")
        return self._busy.holding(work, *given)

    def _give(self, given: list[Array | None], position: int, array: Array, side: str) -> None:
        def give() -> None:
            self._is_bound, self._whole_run = False, None
            given[position] = array

        _check_buffer(array, (self.inputs if side == "input" else self.outputs)[position], side)
        self._in_turn(give)

    def _shapes(self) -> list[Shape]:
        given = zip(self._given_inputs, self.inputs)
        return [port.shape if array is None else array.shape for array, port in given]

    def _prepare(self) -> Instance:
        executor = self._executor
        program = executor.engine.program(self._entry, self._shapes())
        if self._instance is None or self._instance.program is not program:
            if self._arena is not None and self._arena.size < program.arena_size:
                raise InputError(
                    f"the arena has {self._arena.size} bytes, and {program.arena_size} are needed"
                )
            instance, leg = executor.new_instance(program, self._arena), None
            if program.deferred:
                leg = executor.first_leg(self._entry.graph, instance, self._shapes())
            self._instance, self._first_leg = instance, leg
        return self._instance

    def _bind(self) -> None:
        for port, array in zip(self.inputs, self._given_inputs):
            if array is None:
                raise ExecutionError(f"input {port.name!r} is not set: call set_input() first")
        instance = self._prepare()
        self._check_overlaps()
        self._copies_before, self._copies_after = [], []
        if instance.program.deferred is None:
            own_outputs = instance.outputs
            self._check_output_shapes(own_outputs)
            for slot, array in enumerate(self._given_inputs + self._given_outputs):
                own = instance.buffers[slot]
                instance.bind(slot, array if array is not None and is_bindable(array) else own)
                if array is not None and not is_bindable(array):
                    if slot < len(self.inputs):
                        self._copies_before.append((own, array))
                    else:
                        self._copies_after.append((array, own))
            self._results = self._preferring_given(own_outputs)
            has_timeout = self._executor.engine.limits.timeout is not None
            if instance.is_native and not (
                self._copies_before or self._copies_after or has_timeout
            ):
                self._whole_run = instance.run
        self._is_bound = True

    def _run(self) -> None:
        try:
            if not self._is_bound:
                self._bind()
            instance = self._instance
            assert instance
            if self._first_leg:
                return self._run_in_parts(self._first_leg)
            for destination, source in self._copies_before:
                destination[...] = source
            instance.run()
            for destination, source in self._copies_after:
                destination[...] = source
        except MemoryError as error:
            raise out_of_memory(error) from None

    def _run_in_parts(self, first: Leg) -> None:
        """The outputs' shapes depend on data, so they can only be checked and copied afterwards."""
        results = first.compute(self._given_inputs)
        self._check_output_shapes(results)
        for array, result in zip(self._given_outputs, results):
            if array is not None:
                array[...] = result
        self._results = self._preferring_given(results)

    def _preferring_given(self, outputs: Sequence[Array]) -> list[Array]:
        return [own if array is None else array for array, own in zip(self._given_outputs, outputs)]

    def _check_output_shapes(self, results: Sequence[Array]) -> None:
        for port, array, result in zip(self.outputs, self._given_outputs, results):
            if array is not None and array.shape != result.shape:
                raise InputError(
                    f"output {port.name!r}: expected an array of shape {result.shape} for these "
                    f"inputs, found {array.shape}"
                )

    def _check_overlaps(self) -> None:
        """Kernels write outputs and the arena while they still read everything else."""
        read = [(f"input {p.name!r}", a) for p, a in zip(self.inputs, self._given_inputs)]
        written = [(f"output {p.name!r}", a) for p, a in zip(self.outputs, self._given_outputs)]
        written.append(("the arena", self._arena))
        for position, (name, array) in enumerate(written):
            for other_name, other in read + written[:position]:
                if array is not None and other is not None and np.shares_memory(array, other):
                    raise InputError(f"{name} overlaps {other_name}; give each its own memory")


def _check_buffer(array: Array, port: Port, side: str) -> None:
    place = f"{side} {port.name!r}"
    if not isinstance(array, np.ndarray):
        raise InputError(f"{place}: expected a numpy array, found {type(array).__name__}")
    if array.dtype.newbyteorder("=") != port.dtype or not port.admits(array.shape):
        raise InputError(
            f"{place}: expected {port}, found {describe_type(array.dtype, array.shape)}; "
            "a session converts nothing, so convert the array first"
        )
    if side == "output" and not array.flags.writeable:
        raise InputError(f"{place}: the array is read-only")


def _as_arena(buffer: Any) -> Array:
    try:
        arena = np.frombuffer(buffer, np.uint8)
    except (TypeError, ValueError, BufferError) as error:
        raise InputError(f"the arena must be a contiguous buffer: {error}") from None
    if not arena.flags.writeable:
        raise InputError("the arena is read-only")
    return arena
