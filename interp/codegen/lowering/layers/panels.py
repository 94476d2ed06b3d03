"""Pack weights into panels, in the order in which the tiles read them."""

import numpy as np

from interp.codegen.emit.types import INT16
from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.winograd import Winograd
from interp.codegen.launch import At
from interp.codegen.lowering.layers.surplus import Surpluses
from interp.codegen.lowering.site import blank_constant
from interp.ir import Array, DType


def pack(kernel: Contraction, weights: Array, initial: Array) -> list[At]:
    """The panels, and any surpluses. `weights` are (outputs, height, width, inputs)."""
    pointer, data = blank_constant((kernel.panels, kernel.panel_words), kernel.product.word)
    surpluses = Surpluses(kernel) if kernel.product is Product.CAPPED_QUADS else None
    for first, panel in zip(range(0, len(weights), kernel.panel_channels), data):
        channels = slice(first, first + kernel.panel_channels)
        if isinstance(kernel, Winograd):
            for plane in _transformed(kernel, weights[channels]):
                panel = _fill(kernel, panel, _in_steps(kernel, plane, kernel.product.weight), 0)
            panel[: len(initial[channels])] = initial[channels]
        elif surpluses:
            capped = surpluses.cap(_in_steps(kernel, weights[channels], INT16))
            _fill(kernel, panel, capped.astype(kernel.product.weight), initial[channels])
        else:
            steps = _in_steps(kernel, weights[channels], kernel.product.weight)
            if kernel.halving:
                steps = (steps - kernel.halving.offset).astype(kernel.halving.dtype)
            _fill(kernel, panel, steps, initial[channels])
    return [pointer, surpluses.packed()] if surpluses else [pointer]


def _in_steps(kernel: Contraction, weights: Array, dtype: DType) -> Array:
    """(channels, steps, the weights of a step), with zeros after each run."""
    depth, count = kernel.depth, len(weights)
    steps, size = (
        depth.steps(kernel.product, kernel.tile.fold),
        kernel.tile.fold * kernel.product.group,
    )
    padded = np.zeros((count, depth.runs, steps // depth.runs * size), dtype)
    padded[..., : depth.run] = weights.reshape(count, depth.runs, depth.run)
    return padded.reshape(count, steps, size)


def _fill(kernel: Contraction, zeros: Array, weights: Array, initial: Array | int) -> Array:
    """Write one plain panel at the start of `zeros`, and return what follows it."""
    (count, steps, _), fold = weights.shape, kernel.tile.fold
    width = kernel.lanes // fold
    room = -(-count // width) * width
    lane = np.dtype(f"u{kernel.product.group * weights.itemsize}")  # what holds a lane's weights
    start = room * kernel.initial_words
    size = start + room * steps * fold * lane.itemsize // zeros.itemsize
    panel = zeros[start:size].view(lane).reshape(steps, room, fold)
    zeros[: count * kernel.initial_words : kernel.initial_words] = initial
    panel[:, :count] = weights.view(lane).transpose(1, 0, 2)
    return zeros[size:]


def _transformed(kernel: Winograd, weights: Array) -> Array:
    """(planes, outputs, inputs)."""
    matrix = kernel.scheme.filter_matrix() * (1 if kernel.product is Product.FLOATS else 2)
    taps = weights.transpose(1, 2, 0, 3).reshape(kernel.scheme.taps**2, -1)
    return np.asarray(np.kron(matrix, matrix) @ taps).reshape(kernel.planes, len(weights), -1)
