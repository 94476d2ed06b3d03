"""Lower an elementwise step, with those that follow it, to one map."""

import numpy as np

from cker.strided import View
from interp.codegen.emit.types import NotNative
from interp.codegen.launch import Launch
from interp.codegen.lowering.chains import is_link, plan_chain
from interp.codegen.lowering.map import map_launch
from interp.codegen.lowering.registry import lowers
from interp.codegen.lowering.site import Site, constant, constant_data, temporary
from interp.codegen.lowering.strided import Strided
from interp.ir import Tensor
from interp.ops.plan import Elementwise, Lookup, Plan

_SHORT_ROW, _LONG_ROW = 128, 1024
_LEAST_ROWS = 16  # to pay for repeating a computed operand in each run


@lowers(Elementwise, Lookup)
def lower_elementwise(site: Site, plan: Plan) -> list[Launch]:
    if not is_link(site.step, site.target):
        raise NotNative(plan)
    shape = site.output.shape
    tail = site.fuse(lambda s: is_link(s, site.target) and s.operation.outputs[0].shape == shape)
    steps = [site.step, *tail]
    chain, inputs, tables = plan_chain(steps)
    tensors = [*inputs, steps[-1].operation.outputs[0]]
    launches: list[Launch] = []
    if length := _long_row(site, inputs):
        *sources, output = (_in_rows(site, tensor, length, launches) for tensor in tensors)
    else:
        *sources, output = (Strided(t, View.dense(t.shape).broadcast_to(shape)) for t in tensors)
    return [*launches, map_launch(site.target, sources, output, chain, tables)]


def _long_row(site: Site, inputs: list[Tensor]) -> int | None:
    """Operands for a few channels would make each pixel a row. This is a length for many."""
    size = site.output.size
    partial = [tensor for tensor in inputs if 1 < tensor.size < size]
    if not partial or site.target.is_microcontroller:
        return None
    if not all(tensor.size == tensor.shape[-1] < _SHORT_ROW for tensor in partial):
        return None
    channels, are_constant = site.output.shape[-1], all(t.is_constant for t in partial)
    longest = _LONG_ROW if are_constant else min(_LONG_ROW, size // _LEAST_ROWS)
    return max((n for n in range(2 * channels, longest, channels) if size % n == 0), default=None)


def _in_rows(site: Site, tensor: Tensor, length: int, launches: list[Launch]) -> Strided:
    """An operand for the channels is repeated to fill a row, if need be by a further launch."""
    size = site.output.size
    strides = (length, 1) if tensor.size == size else (0, int(tensor.size > 1))
    if 1 < tensor.size < size and tensor.is_constant:
        tensor = constant(np.resize(constant_data(tensor), length)).tensor
    elif 1 < tensor.size < size:
        pixels = View.dense((length // tensor.size, tensor.size))
        source = Strided(tensor, pixels._replace(strides=(0, 1)))
        tensor = temporary(pixels.shape, tensor.dtype)
        launches.append(map_launch(site.target, [source], Strided(tensor, pixels)))
    return Strided(tensor, View((size // length, length), strides))
