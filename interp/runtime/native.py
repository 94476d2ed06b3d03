"""The native backend: each stretch of steps that lowers to kernels runs as one native call."""

import copy
import functools
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from interp.codegen import driver
from interp.codegen.calling import Code
from interp.codegen.jit import Definition
from interp.codegen.kernels.repeat import PAUSE
from interp.codegen.kernels.slide import Slide
from interp.codegen.launch import At, Call, Launch, Phase
from interp.codegen.lower import Lowered, exposed_tensors, lower
from interp.codegen.lowering.site import Packings
from interp.codegen.schedule import Scheduler
from interp.codegen.target import Target, choose_target, with_bfloat16
from interp.ir import Operation, Tensor
from interp.ops.planning import Bindings, Step, plan_stretch
from interp.runtime import backend
from interp.runtime.code import CODE
from interp.runtime.job import Job
from interp.runtime.placement import Placement
from interp.runtime.tile_ranks import TileRanks
from interp.runtime.workers import MOST_THREADS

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

    def plan(self, operations: Iterable[Operation], bindings: Bindings) -> tuple[list[Step], int]:
        return plan_stretch(operations, bindings, self._plan_control_flow)

    def _plan_control_flow(self, operation: Operation, bindings: Bindings) -> Step | None:
        if not any(operation.subgraphs()):
            return None
        from interp.codegen.control_flow import ControlFlow  # few models need its imports

        return ControlFlow(self.target, self._packings).plan(operation, bindings)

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
        if item.launches and PAUSE in item.launches[-1].kernel.faults:
            # After a pause the whole call is made again, so nothing may precede the loop in it.
            pieces[-1].append(item._replace(launches=item.launches[:-1]))
            pieces.append([item._replace(launches=item.launches[-1:])])
        else:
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


class NativeStretch:
    def __init__(self, lowered: Sequence[Lowered], scheduler: Scheduler, code: ProgramCode) -> None:
        self.lowered = lowered
        self._code = code
        self._sources = {x: item.steps[0].source for item in lowered for x in item.launches}
        self.phases = scheduler.phases(list(self._sources))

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
        other.phases, other._code = phases, ProgramCode(launches, target)
        return other

    def link(self, placement: Placement) -> backend.Linked:
        functions = self._code.functions()
        job = self.job(placement, {key: code.address for key, code in functions.items()})
        return functools.partial(job.bind, library=tuple(functions.values()))

    def needs(self) -> list[Definition]:
        """The functions that its job calls."""
        kernels = (call.launch.kernel for phase in self.phases for part in phase for call in part)
        return [driver.Run(), *([driver.Serve()] if self._helpers else []), *kernels]

    def job(self, placement: Placement, addresses: Mapping[Definition, int]) -> Job:
        tags = {launch: number * _FAULTS_PER_TAG for number, launch in enumerate(self._sources)}

        def entry(call: Call) -> driver.Entry:
            launch = call.launch
            words = argument_words(call, placement)
            return driver.Entry(addresses[launch.kernel], tags.get(launch, 0), words)

        table, kernel_words = driver.job_table(
            [[list(map(entry, part)) for part in phase] for phase in self.phases]
        )
        faults = {
            tags[launch] + status: fault and f"{operation.label}: {fault}"
            for launch, operation in self._sources.items()
            for status, fault in enumerate(launch.kernel.faults, 1)
        }
        run, serve = addresses[driver.Run()], addresses.get(driver.Serve(), 0)
        return Job(np.array(table, np.int64), kernel_words, run, serve, self._helpers, faults)

    @property
    def _helpers(self) -> int:
        return max(map(len, self.phases), default=1) - 1


def argument_words(call: Call, placement: Placement) -> list[int]:
    words = [call.tasks.start, call.tasks.stop, call.blocks.start, call.blocks.stop]
    for argument in call.arguments:
        if isinstance(argument, At):
            region, offset = placement.places[argument.tensor]
            words += [region, offset + argument.offset * argument.tensor.dtype.itemsize]
        else:
            words.append(argument)
    return words
