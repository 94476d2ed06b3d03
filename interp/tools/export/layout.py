"""Plan a whole graph as one list of calls over one arena and one block of constants."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from interp.codegen.control_flow import ControlFlow
from interp.codegen.export.frugal import FrugalScheduler, Stage
from interp.codegen.export.library import ARENA_REGION, CONSTANT_REGION, Contents, Row
from interp.codegen.launch import Launch
from interp.codegen.lower import Lowered, exposed_tensors, lower
from interp.codegen.schedule import Scheduler
from interp.codegen.target import Target
from interp.errors import UnsupportedError
from interp.ir import Graph, Operation, Tensor
from interp.ops.planning import Step, plan_stretch
from interp.runtime.arena import aligned
from interp.runtime.native import argument_words
from interp.runtime.placement import ARENA, Place, Placement, place_tensors, share_memory
from interp.runtime.state import State

_NEVER = 1e30  # cycles: nothing could resume a loop that paused
_MOST_BYTES = (1 << 31) - 1  # offsets are 32-bit words


class Slot(NamedTuple):
    """Where an input or an output lies in the arena."""

    tensor: Tensor
    offset: int


class Layout(NamedTuple):
    contents: Contents
    inputs: list[Slot]
    outputs: list[Slot]
    arena_bytes: int
    macs: int


def lay_out(graph: Graph, target: Target) -> Layout:
    """For the shapes that the graph stores, which become its only ones."""
    for tensor in graph.tensors():
        tensor.dynamic_axes = frozenset()
    inputs = [t if t.is_variable else replace(t, data=None) for t in graph.inputs]
    bindings = dict(zip(graph.inputs, inputs))
    planned, count = plan_stretch(graph.operations, bindings, ControlFlow(target, {}, _NEVER).plan)
    _refuse(graph.operations[count : count + 1])
    steps, outputs, views = share_memory(planned, [bindings.get(t, t) for t in graph.outputs])
    work = lower(steps, outputs, views, target, {})
    _refuse([item.source for item in work if isinstance(item, Step)])

    launches = [launch for item in work if isinstance(item, Lowered) for launch in item.launches]
    stages = _schedule(launches, inputs, exposed_tensors(work, outputs, views), views, target)
    leads = {pair: lead for stage in stages for pair, lead in stage.leads.items()}
    alignment = max(8, target.vector_bytes)
    uses = [inputs, *(stage.tensors for stage in stages), outputs]
    memory = _Memory(place_tensors(uses, [], views, alignment, leads), alignment)
    rows = [
        Row(call.launch.kernel, argument_words(call, memory.placement))
        for stage in stages
        for call in stage.ordered_calls(memory.offset_of)
    ]
    return Layout(
        Contents(rows, memory.constants(), memory.state, alignment),
        memory.slots(inputs),
        memory.slots(outputs),
        memory.arena_bytes,
        sum(step.plan.macs for step in planned),
    )


def _refuse(operations: Sequence[Operation]) -> None:
    if operations:
        labels = ", ".join(dict.fromkeys(operation.label for operation in operations))
        raise UnsupportedError(f"cannot export the model: there is no native form of {labels}")


def _schedule(
    launches: Sequence[Launch],
    inputs: Sequence[Tensor],
    exposed: set[Tensor],
    views: dict[Tensor, Tensor],
    target: Target,
) -> list[Stage]:
    if target.is_microcontroller:
        return FrugalScheduler(launches, inputs, exposed, views, target).stages()
    phases = Scheduler(launches, exposed, 1, target).phases(launches)
    return [Stage(calls, {}) for [calls] in phases]


class _Memory:
    """Moves what has a region of its own: variables to the arena's end, the rest to `constants`."""

    def __init__(self, placement: Placement, alignment: int) -> None:
        self.arena_bytes = placement.arena_size
        self.constant_bytes = 0
        self.state: list[tuple[int, bytes]] = []
        self._alignment = alignment
        self._offsets: dict[bytes, int] = {}
        regions = {placement.places[owner].region: self._add(owner) for owner in placement.owners}
        if max(self.arena_bytes, self.constant_bytes) > _MOST_BYTES:
            raise UnsupportedError("cannot export a model that needs 2 GiB or more")
        places = {
            tensor: Place(ARENA_REGION, offset) if region == ARENA else regions[region]
            for tensor, (region, offset) in placement.places.items()
        }
        self.placement = replace(placement, places=places)

    def constants(self) -> bytes:
        return b"".join(self._offsets)

    def offset_of(self, tensor: Tensor) -> int:
        return self.placement.places[tensor].offset

    def slots(self, tensors: Iterable[Tensor]) -> list[Slot]:
        return [Slot(tensor, self.offset_of(tensor)) for tensor in tensors]

    def _add(self, tensor: Tensor) -> Place:
        if tensor.is_variable:
            offset = self.arena_bytes
            self.state.append((offset, State().variable(tensor).tobytes()))
            self.arena_bytes += aligned(tensor.nbytes, self._alignment)
            return Place(ARENA_REGION, offset)
        if tensor.data is None or tensor.dtype.hasobject:
            raise UnsupportedError(f"cannot export the string tensor {tensor.name!r}")
        content = tensor.data.tobytes().ljust(aligned(tensor.data.nbytes, self._alignment), b"\0")
        if content not in self._offsets:
            self._offsets[content] = self.constant_bytes
            self.constant_bytes += len(content)
        return Place(CONSTANT_REGION, self._offsets[content])
