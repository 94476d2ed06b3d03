"""Pack weights into panels, in the order in which the tiles read them."""

import numpy as np

from interp.codegen.kernels.layers.contraction import Contraction
from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.winograd import Winograd
from interp.codegen.launch import At
from interp.codegen.lowering.site import blank_constant
from interp.ir import Array


def pack(kernel: Contraction, weights: Array, initial: Array) -> At:
    """`weights` are (outputs, height, width, inputs)."""
    pointer, data = blank_constant((kernel.panels, kernel.panel_words), kernel.product.word)
    for first, panel in zip(range(0, len(weights), kernel.panel_channels), data):
        channels = slice(first, first + kernel.panel_channels)
        if isinstance(kernel, Winograd):
            for plane in _transformed(kernel, weights[channels]):
                panel = _fill(kernel, panel, plane, 0)
            panel[: len(initial[channels])] = initial[channels]
        else:
            _fill(kernel, panel, weights[channels], initial[channels])
    return pointer


def _fill(kernel: Contraction, zeros: Array, weights: Array, initial: Array | int) -> Array:
    """Write one plain panel at the start of `zeros`, and return what follows it."""
    product, depth, fold, count = kernel.product, kernel.depth, kernel.tile.fold, len(weights)
    steps, width = depth.steps(product, fold), kernel.lanes // fold
    room = -(-count // width) * width
    start, size = room * kernel.initial_words, room * (kernel.initial_words + steps * fold)
    panel = zeros[start:size].reshape(steps, room, fold)
    padded = np.zeros(
        (count, depth.runs, steps // depth.runs * fold * product.group), product.weight
    )
    padded[..., : depth.run] = weights.reshape(count, depth.runs, depth.run)
    zeros[: count * kernel.initial_words : kernel.initial_words] = initial
    panel[:, :count] = padded.view(product.word).reshape(count, steps, fold).transpose(1, 0, 2)
    return zeros[size:]


def _transformed(kernel: Winograd, weights: Array) -> Array:
    """(planes, outputs, inputs)."""
    matrix = kernel.scheme.filter_matrix() * (1 if kernel.product is Product.FLOATS else 2)
    taps = weights.transpose(1, 2, 0, 3).reshape(kernel.scheme.taps**2, -1)
    return np.asarray(np.kron(matrix, matrix) @ taps).reshape(kernel.planes, len(weights), -1)
