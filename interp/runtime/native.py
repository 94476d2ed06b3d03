"""The native backend: each stretch of steps that lowers to kernels runs as one native call."""

from __future__ import annotations

import copy
import ctypes
import itertools
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from interp.codegen import driver
from interp.codegen.control_flow import ControlFlow
from interp.codegen.jit import Code, Definition
from interp.codegen.kernels.slide import Slide
from interp.codegen.launch import At, Call, Launch, Phase
from interp.codegen.lower import Lowered, exposed_tensors, lower
from interp.codegen.lowering.site import Packings
from interp.codegen.schedule import Scheduler
from interp.codegen.target import Target, choose_target, with_bfloat16
from interp.errors import ExecutionError
from interp.ir import Array, Operation, Tensor
from interp.ops.planning import Bindings, Step
from interp.runtime import backend
from interp.runtime.code import CODE
from interp.runtime.placement import Placement
from interp.runtime.tile_ranks import TileRanks
from interp.runtime.workers import MOST_THREADS, WORKERS

_RUN = ctypes.CFUNCTYPE(ctypes.c_int32)  # without declared arguments, ctypes converts none
_FAULTS_PER_TAG = 16
_LONGEST_CALL_CYCLES = 10**9


class NativeBackend:
    name = "native"

    def __init__(
        self, threads: int, target: Target | None = None, precision: str = "float32"
    ) -> None:
        self.threads = min(threads, MOST_THREADS)
        self.target = target or choose_target()
        self.precision = precision
        if precision == "bfloat16":
            self.target = with_bfloat16(self.target)
        self.tile_ranks = TileRanks.stored(self.target)
        self._packings: Packings = {}

    def plan(self, operations: Sequence[Operation], bindings: Bindings) -> tuple[list[Step], int]:
        return ControlFlow(self.target, self._packings).plan(operations, bindings)

    def lower(
        self, steps: Sequence[Step], outputs: Collection[Tensor], views: Mapping[Tensor, Tensor]
    ) -> list[Step | NativeStretch]:
        work = lower(steps, outputs, views, self.target, self._packings, self.tile_ranks.of)
        exposed = exposed_tensors(work, outputs, views)
        launches = [x for item in work if isinstance(item, Lowered) for x in item.launches]
        scheduler = Scheduler(launches, exposed, self.threads, self.target)
        code = ProgramCode(launches, self.target)
        stages: list[Step | NativeStretch] = []
        for _, items in itertools.groupby(work, type):
            group = list(items)
            stages += [item for item in group if isinstance(item, Step)]
            lowered = [item for item in group if isinstance(item, Lowered)]
            stages += [NativeStretch(piece, scheduler, code) for piece in _short_pieces(lowered)]
        return stages


def _short_pieces(lowered: Sequence[Lowered]) -> list[list[Lowered]]:
    """Ctrl-C and a timeout take effect only between native calls."""
    pieces: list[list[Lowered]] = []
    cycles = math.inf
    for item in lowered:
        if cycles > _LONGEST_CALL_CYCLES:
            pieces.append([])
            cycles = 0
        pieces[-1].append(item)
        cycles += sum(launch.cycles for launch in item.launches)
    return pieces


class ProgramCode:
    """The functions that a program needs. They are compiled together, when the first is."""

    def __init__(self, launches: Sequence[Launch], target: Target) -> None:
        kernels = (kernel for launch in launches for kernel in (launch.kernel, *launch.spares))
        self._definitions: list[Definition] = [driver.Run(), driver.Serve(), Slide(), *kernels]
        self._target = target
        self._functions: dict[Definition, Code] = {}

    def functions(self) -> dict[Definition, Code]:
        self._functions = self._functions or CODE.get(self._definitions, self._target)
        return self._functions


class _Frame(ctypes.Structure):
    """The argument of the driver's `Run`."""

    _fields_ = tuple((name, ctypes.c_void_p) for name in driver.FRAME)


class NativeStretch:
    def __init__(self, lowered: Sequence[Lowered], scheduler: Scheduler, code: ProgramCode) -> None:
        self.lowered = lowered
        self._code = code
        self._sources = {x: item.steps[0].source for item in lowered for x in item.launches}
        self.phases = scheduler.phases(list(self._sources))
        self._job: Array | None = None

    def uses(self) -> list[list[Tensor]]:
        return [
            [
                a.tensor
                for part in phase
                for call in part
                for a in call.arguments
                if isinstance(a, At)
            ]
            for phase in self.phases
        ]

    def with_phases(self, phases: list[Phase], target: Target) -> NativeStretch:
        """A copy that makes these calls instead."""
        other = copy.copy(self)
        launches = [call.launch for phase in phases for part in phase for call in part]
        other.phases, other._code, other._job = phases, ProgramCode(launches, target), None
        return other

    def bind(self, placement: Placement, addresses: Array) -> backend.Call:
        functions = self._code.functions()
        # Threads may race here. Each call keeps alive the table that it got, and any will do.
        job = self._job = self._assemble(placement, functions) if self._job is None else self._job
        frame = _Frame(addresses.ctypes.data, job.ctypes.data)
        frame.referents = (addresses, job, functions)
        run, argument = _RUN(functions[driver.Run()].address), ctypes.byref(frame)
        helpers, serve = max(map(len, self.phases), default=1) - 1, functions[driver.Serve()]

        def run_alone() -> None:
            if status := run(argument):
                raise self._fault(status)

        def run_with_workers() -> None:
            if WORKERS.in_use.locked():
                frame.mailboxes = None
                return run_alone()
            with WORKERS.in_use:
                WORKERS.wake(helpers, serve)
                frame.mailboxes = WORKERS.address
                return run_alone()

        return run_with_workers if helpers else run_alone

    def _assemble(self, placement: Placement, functions: dict[Definition, Code]) -> Array:
        """The job's table, as `driver` describes it."""
        header_size = 1 + sum(1 + len(phase) for phase in self.phases)
        header = [len(self.phases)]
        parts: list[int] = []
        tags = {launch: number * _FAULTS_PER_TAG for number, launch in enumerate(self._sources)}
        for phase in self.phases:
            header.append(len(phase))
            for part in phase:
                header.append(header_size + len(parts))
                parts.append(len(part))
                for call in part:
                    words = argument_words(call, placement)
                    kernel = functions[call.launch.kernel]
                    parts += [3 + len(words), kernel.address, tags.get(call.launch, 0), *words]
        return np.array(header + parts, np.int64)

    def _fault(self, status: int) -> ExecutionError:
        number, fault = divmod(status, _FAULTS_PER_TAG)
        launch, operation = list(self._sources.items())[number]
        return ExecutionError(f"{operation.label}: {launch.kernel.faults[fault - 1]}")


def argument_words(call: Call, placement: Placement) -> list[int]:
    words = [call.tasks.start, call.tasks.stop, call.blocks.start, call.blocks.stop]
    for argument in call.arguments:
        if isinstance(argument, At):
            region, offset = placement.places[argument.tensor]
            words += [region, offset + argument.offset * argument.tensor.dtype.itemsize]
        else:
            words.append(argument)
    return words
