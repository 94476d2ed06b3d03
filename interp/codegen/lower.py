"""Lower a program's steps to launches, fusing where that saves a trip through memory."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.registry import find_lowering
from interp.codegen.lowering.site import Dataflow, Packings, Site
from interp.codegen.target import Target
from interp.ir import Operation, Tensor
from interp.ir.paging import page_out
from interp.ops.plan import Copy
from interp.ops.planning import Step


class Lowered(NamedTuple):
    """Steps, and the launches that do their work."""

    steps: list[Step]
    launches: list[Launch]


@np.errstate(all="ignore")  # absurd scales overflow here as they do on cker
def lower(
    steps: Sequence[Step],
    outputs: Collection[Tensor],
    views: Mapping[Tensor, Tensor],
    target: Target,
    packings: Packings,
    tile_rank: Callable[[Operation], int] = lambda _: 0,
) -> list[Step | Lowered]:
    """In running order. A step that has no native form stays as it is; one that is a view goes."""
    flow = Dataflow(steps, outputs)
    roots = {view: root for view, root in views.items() if view.dtype == root.dtype}
    renamed = functools.cache(lambda launch: launch.renamed(roots))
    work: dict[int, Step | Lowered] = {}
    for position, step in enumerate(steps):
        if position in flow.fused or any(tensor in views for tensor in step.operation.outputs):
            continue
        site = Site(flow, position, target, packings, tile_rank(step.operation))
        try:
            launches = list(map(renamed, _lower_site(site)))
        except NotNative:
            work[position] = step
        else:
            flow.fused.update(site.positions)
            work[site.positions[-1]] = Lowered([steps[at] for at in site.positions], launches)
        page_out(step.operation.operands)
    ordered = [work[position] for position in sorted(work)]
    return _once_each(_without_bypassed_copies(ordered, exposed_tensors(ordered, outputs, views)))


def exposed_tensors(
    work: Sequence[Step | Lowered], outputs: Collection[Tensor], views: Mapping[Tensor, Tensor]
) -> set[Tensor]:
    """Those that are needed by more than the launches that name them."""
    read = (tensor for item in work if isinstance(item, Step) for tensor in item.operation.operands)
    retyped = (root for view, root in views.items() if view.dtype != root.dtype)
    return {views.get(tensor, tensor) for tensor in (*outputs, *read, *retyped)}


def _lower_site(site: Site) -> list[Launch]:
    operation, plan = site.operation, site.step.plan
    lowering = find_lowering(plan.lowered_as)
    if lowering is None or not set(operation.operands).isdisjoint(operation.outputs):
        raise NotNative(plan)
    if not any(tensor.size for tensor in operation.outputs):
        return []
    if not isinstance(plan, Copy) and not all(tensor.size for tensor in operation.operands):
        raise NotNative("an empty operand")
    return lowering(site, plan)


def _without_bypassed_copies(
    work: list[Step | Lowered], needed: set[Tensor]
) -> list[Step | Lowered]:
    """A kernel that does its own padding may leave the copy that pads without a reader."""
    for position, item in reversed(list(enumerate(work))):
        if isinstance(item, Step):
            continue
        operation = item.steps[-1].operation
        has_state = any(t.is_variable for t in (*operation.operands, *operation.outputs))
        if has_state or not needed.isdisjoint(operation.outputs):
            needed.update(tensor for launch in item.launches for tensor in launch.tensors)
        else:
            work[position] = item._replace(launches=[])
    return work


def _once_each(work: list[Step | Lowered]) -> list[Step | Lowered]:
    """A launch that several sites share stays with the one that runs first."""
    seen: set[Launch] = set()
    for item in work:
        if isinstance(item, Lowered):
            item.launches[:] = [launch for launch in item.launches if launch not in seen]
            seen.update(item.launches)
    return work
