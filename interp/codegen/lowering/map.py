"""Launch the map kernel, and lower copies to it."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from cker.strided import View
from interp.codegen.emit.types import NotNative, unsigned_like
from interp.codegen.kernels.chain import Chain, Link
from interp.codegen.kernels.map import LONGEST_SHUFFLED_STEP, Map, MapInput
from interp.codegen.kernels.rows import row_lanes
from interp.codegen.kernels.transpose import Transpose
from interp.codegen.launch import At, Launch, Sweep
from interp.codegen.lowering.chains import can_emit
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, static_size
from interp.codegen.lowering.strided import Axis, Strided, outer_loops, simplest_axes
from interp.codegen.target import Target
from interp.ir import Tensor
from interp.ops.plan import Copy

_BRIEF_PASS = 64  # elements
_LONGEST_GATHER = 16
_SHORTEST_COPY = 16  # bytes; any fewer to a turn, and the loop outweighs them
_LONGEST_WIDE_CHAIN = 24  # a longer one has too much to compile for several vectors at once
_PLAIN_COPY = Chain()


@lowers(Copy)
def lower_copy(site: Site, plan: Copy) -> list[Launch]:
    launches = []
    if plan.fill is not None:
        launches.append(fill_launch(site.target, site.output, plan.fill))
    for move in plan.moves:
        source = Strided(site.input(move.input), move.source)
        output = Strided(site.operation.outputs[move.output], move.destination)
        if move.formula and not can_emit(move.formula, (source.tensor.dtype,), site.target):
            raise NotNative(move.formula)
        chain = Chain((Link(move.formula, (0,), output.tensor.dtype),) if move.formula else ())
        if move.source.size:
            launches.append(map_launch(site.target, [source], output, chain))
    return launches


def fill_launch(target: Target, output: Tensor, value: npt.ArrayLike) -> Launch:
    filler, whole = constant(np.asarray(value).astype(output.dtype)), View.dense([output.size])
    source = Strided(filler.tensor, whole._replace(strides=(0,)))
    return map_launch(target, [source], Strided(output, whole))


def copy_launch(target: Target, source: Tensor, destination: Tensor) -> Launch:
    whole = View.dense([source.size])
    return map_launch(target, [Strided(source, whole)], Strided(destination, whole))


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
    axes = simplest_axes(operands)
    if not axes or axes[-1].strides[-1] != 1:
        axes.append(Axis(1, (1,) * len(operands)))
    row = axes.pop()
    if not chain.links and (transposing := _transpose_launch(target, operands, axes, row)):
        return transposing
    # Each pass through the innermost of the outer loops starts with a division.
    is_brief = len(axes) > 1 and axes[-1].extent * row.extent < _BRIEF_PASS
    swaps = is_brief and axes[-2].extent > 2 * axes[-1].extent
    outer = outer_loops(operands, [*axes[:-2], axes[-1], axes[-2]] if swaps else axes)
    steps = [step if abs(step) <= LONGEST_SHUFFLED_STEP else None for step in row.strides[:-1]]
    width = target.vector_bytes if chain.links else max(target.vector_bytes, _SHORTEST_COPY)
    lanes = width // min(4, *(dtype.itemsize for dtype in dtypes))
    if len(chain.links) > _LONGEST_WIDE_CHAIN:
        lanes = target.lanes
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
    kernel = Map(inputs, dtypes[-1], chain, lanes, outer.axes, short_row, not has_static_row)

    arguments = (row.extent, *row.strides[:-1], *tables, *outer.arguments)
    blocks = -(-row.extent // lanes)
    cycles_per_block = 1 + lanes * (steps.count(None) + 2 * len(chain.links) / target.lanes)
    cycles = outer.tasks * blocks * cycles_per_block
    strip = min(lanes, row.extent) if outer.tasks == 1 else row.extent
    in_order = _is_whole(output) and not swaps
    whole = [t for t, _ in filter(_is_whole, (output, *sources))] if in_order else []
    sweeps = tuple(Sweep.over_rows(t, t.size, 1, t.size, strip) for t in whole)
    return Launch(kernel, arguments, outer.tasks, cycles, blocks, (), sweeps, outer.tasks == 1)


def _is_whole(operand: Strided) -> bool:
    """Whether the view is all of its tensor, in order."""
    return 1 < operand.view.size == operand.tensor.size and operand.view.is_dense


def _transpose_launch(
    target: Target, operands: Sequence[Strided], axes: Sequence[Axis], row: Axis
) -> Launch | None:
    """For a copy that writes along `row`, if it reads along another axis."""
    across = next((axis for axis in axes if axis.strides[0] == 1), None)
    if across is None or abs(row.strides[0]) <= LONGEST_SHUFFLED_STEP:
        return None
    dtype = unsigned_like(operands[0].tensor.dtype)
    outer = outer_loops(operands, [axis for axis in axes if axis is not across])
    is_narrow = row.extent <= LONGEST_SHUFFLED_STEP and across.strides[1] == row.extent
    lanes = max(1, target.vector_bytes // dtype.itemsize)
    most = lanes if is_narrow else row_lanes(target.registers // 2, lanes)
    columns = row_lanes(across.extent, most)
    rows = row.extent if is_narrow else row_lanes(row.extent, columns)
    kernel = Transpose(dtype, rows, columns, outer.axes, is_narrow)
    arguments = (row.extent, across.extent, row.strides[0], across.strides[1], *outer.arguments)
    cycles = outer.tasks * row.extent * across.extent * 4 / columns
    return Launch(kernel, arguments, outer.tasks, cycles, -(-across.extent // columns))
