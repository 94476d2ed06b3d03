"""Decide where each tensor of a program lives: in the arena, or in a region of its own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from interp.errors import ModelError
from interp.ir import Operation, Tensor
from interp.ir.tensor import describe_type
from interp.ops.plan import Alias, WholeCopy
from interp.ops.planning import Step
from interp.runtime.arena import ALIGNMENT, Lifetime, plan_arena

ARENA = 0
FIRST_OWN_REGION = 1


class Place(NamedTuple):
    region: int
    offset: int = 0


@dataclass(frozen=True)
class Placement:
    places: dict[Tensor, Place]
    owners: list[Tensor]
    """The tensors with a region of their own, in order: inputs, outputs, then all others."""
    arena_size: int
    lifetimes: dict[Tensor, Lifetime]
    """Of the tensors in the arena."""


def copy_step(source: Tensor, destination: Tensor, origin: Operation | None = None) -> Step:
    """No `prepare` sees this step, so it makes its own check that it stays in bounds."""
    if (source.size, source.dtype) != (destination.size, destination.dtype):
        raise ModelError(f"{destination!r} cannot hold {describe_type(source.dtype, source.shape)}")
    operation = Operation("RESHAPE", [source], [destination])
    return Step(operation, WholeCopy.of(destination.type), origin or operation)


def share_memory(
    steps: Sequence[Step], outputs: Sequence[Tensor]
) -> tuple[list[Step], list[Tensor], dict[Tensor, Tensor]]:
    """Let aliases share their input's memory, and give each output memory of its own.

    Returns the steps with the copies that this takes, the tensors that now hold the outputs, and
    for each view the tensor whose memory it shares.
    """
    computed = {t for step in steps for t in step.operation.outputs if not t.is_variable}
    views: dict[Tensor, Tensor] = {}
    kept = []
    for step in steps:
        if isinstance(step.plan, Alias):
            source, view = step.operation.operands[0], step.operation.outputs[0]
            # A variable may change while its view is still in use.
            if not (source.is_variable or view.is_variable):
                views[view] = views.get(source, source)
            elif source.dtype == view.dtype:
                step = copy_step(source, view, step.source)
        kept.append(step)
    holders = []
    for tensor in outputs:
        root = views.get(tensor, tensor)
        if root in computed:
            computed.remove(root)
            holders.append(tensor)
        else:
            holders.append(tensor.twin(tensor.shape))
            kept.append(copy_step(tensor, holders[-1]))
    return kept, holders, views


def place_tensors(
    uses: Iterable[Iterable[Tensor]],
    bound: Sequence[Tensor],
    views: dict[Tensor, Tensor],
    alignment: int = ALIGNMENT,
    leads: Mapping[tuple[Tensor, Tensor], int] | None = None,
) -> Placement:
    """Place what each successive step `uses`. A caller's buffers can stand in for `bound`.

    `leads` are as `plan_arena` takes them.
    """
    owners = {views.get(tensor, tensor): tensor for tensor in bound}
    lifetimes: dict[Tensor, Lifetime] = {}
    for time, tensors in enumerate(uses):
        for tensor in tensors:
            root = views.get(tensor, tensor)
            if root.is_variable or root.is_constant or root.dtype.hasobject:
                owners.setdefault(root, root)
            elif root not in owners:
                first = lifetimes[root].first if root in lifetimes else time
                lifetimes[root] = Lifetime(root.nbytes, first, time)
    numbers = {tensor: number for number, tensor in enumerate(lifetimes)}
    numbered = {(numbers[a], numbers[b]): lead for (a, b), lead in (leads or {}).items()}
    offsets, arena_size = plan_arena(list(lifetimes.values()), alignment, numbered)
    places = {tensor: Place(ARENA, offset) for tensor, offset in zip(lifetimes, offsets)}
    places.update({root: Place(region) for region, root in enumerate(owners, FIRST_OWN_REGION)})
    places.update({view: places[root] for view, root in views.items() if root in places})
    return Placement(places, list(owners.values()), arena_size, lifetimes)
