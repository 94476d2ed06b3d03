"""Lower elementwise plans and copies to the map kernel."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from cker.strided import View
from interp.codegen.emit.types import NotNative, unsigned_like
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.kernels.map import LONGEST_SHUFFLED_STEP, Map, MapInput
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.chains import can_emit, is_link, plan_chain
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, static_size
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.plan import Copy, Elementwise, Lookup, Plan

# Kernels take at least this many outer axes, so that they do not differ where an extent is 1.
_OUTER_AXES = 3
_LONGEST_GATHER = 16
_PLAIN_COPY = Chain()


class Strided(NamedTuple):
    tensor: Tensor
    view: View


class _Axis(NamedTuple):
    extent: int
    strides: tuple[int, ...]
    """Of each input, and then of the output."""


@lowers(Elementwise, Lookup)
def lower_elementwise(site: Site, plan: Plan) -> list[Launch]:
    if not is_link(site.step, site.target):
        raise NotNative(plan)
    shape = site.output.shape
    tail = site.fuse(lambda s: is_link(s, site.target) and s.operation.outputs[0].shape == shape)
    steps = [site.step, *tail]
    chain, inputs, tables = plan_chain(steps)
    sources = [Strided(tensor, View.dense(tensor.shape).broadcast_to(shape)) for tensor in inputs]
    output = Strided(steps[-1].operation.outputs[0], View.dense(shape))
    return [map_launch(site.target, sources, output, chain, tables)]


@lowers(Copy)
def lower_copy(site: Site, plan: Copy) -> list[Launch]:
    launches = []
    if plan.fill is not None:
        filler = constant(plan.fill.astype(site.output.dtype)).tensor
        whole = View.dense([site.output.size])
        source = Strided(filler, whole._replace(strides=(0,)))
        launches.append(map_launch(site.target, [source], Strided(site.output, whole)))
    for move in plan.moves:
        source = Strided(site.input(move.input), move.source)
        output = Strided(site.operation.outputs[move.output], move.destination)
        if move.formula and not can_emit(move.formula, (source.tensor.dtype,), site.target):
            raise NotNative(move.formula)
        chain = Chain((Link(move.formula, (0,), output.tensor.dtype),) if move.formula else ())
        if move.source.size:
            launches.append(map_launch(site.target, [source], output, chain))
    return launches


def map_launch(
    target: Target,
    sources: Sequence[Strided],
    output: Strided,
    chain: Chain = _PLAIN_COPY,
    tables: Sequence[At] = (),
) -> Launch:
    operands = [*sources, output]
    dtypes = [t.dtype if chain.links else unsigned_like(t.dtype) for t, _ in operands]
    if not chain.links and dtypes[0] != dtypes[-1]:
        raise NotNative(dtypes)
    *outer, row = _simplest_axes([view for _, view in operands])
    outer = [_Axis(1, (0,) * len(operands))] * (_OUTER_AXES - len(outer)) + outer

    steps = [step if abs(step) <= LONGEST_SHUFFLED_STEP else None for step in row.strides[:-1]]
    lanes = target.vector_bytes // min(4, *(dtype.itemsize for dtype in dtypes))
    if None in steps:
        lanes = min(lanes, _LONGEST_GATHER)
    is_static = not any(tensor.dynamic_axes for tensor, _ in operands)
    # A row that is shorter than what lies within the dynamic axes cannot be one of them.
    has_static_row = is_static or row.extent < max(
        static_size(t) for t, _ in operands if t.dynamic_axes
    )
    short_row = row.extent if has_static_row and row.extent < lanes else None
    if short_row:
        lanes = 1 << (short_row - 1).bit_length()
    inputs = tuple(map(MapInput, dtypes, steps))
    kernel = Map(inputs, dtypes[-1], chain, lanes, len(outer), short_row, not has_static_row)

    arguments: list[Argument] = [row.extent, *(axis.extent for axis in outer)]
    for position, (tensor, view) in enumerate(operands):
        arguments += [At(tensor, view.offset), *(axis.strides[position] for axis in (row, *outer))]
    tasks, blocks = math.prod(axis.extent for axis in outer), -(-row.extent // lanes)
    cycles_per_block = 1 + lanes * (steps.count(None) + 2 * len(chain.links) / target.lanes)
    return Launch(kernel, (*arguments, *tables), tasks, tasks * blocks * cycles_per_block, blocks)


def _simplest_axes(views: Sequence[View]) -> list[_Axis]:
    """As few axes as will do, in the output's order. The last is contiguous in the output."""
    axes = map(_Axis, views[-1].shape, zip(*(view.strides for view in views)))
    merged: list[_Axis] = []
    for axis in sorted((a for a in axes if a.extent != 1), key=lambda a: -abs(a.strides[-1])):
        if merged and merged[-1].strides == tuple(axis.extent * step for step in axis.strides):
            axis = axis._replace(extent=axis.extent * merged.pop().extent)
        merged.append(axis)
    if not merged or merged[-1].strides[-1] != 1:
        merged.append(_Axis(1, (1,) * len(views)))
    return merged
