"""Use the sparse product where enough of a float matrix is zero to pay for its transposes."""

import numpy as np

from interp.codegen.kernels.layers.products import Product
from interp.codegen.kernels.layers.sparse import GROUP, SparseProduct
from interp.codegen.launch import Argument, At, Launch, Sweep
from interp.codegen.lowering.layers.epilogue import Ending
from interp.codegen.lowering.layers.tiling import LOADS_PER_CYCLE, even_share
from interp.codegen.lowering.site import Site, constant
from interp.ir import Array, Tensor

_DENSEST = 0.55
_CYCLES_PER_GROUP = 15


def sparse_launch(
    site: Site, x: Tensor, ending: Ending, rows: int, least_rows: int, dense_cycles: float
) -> Launch | None:
    """For a site that multiplies rows of `x` by its weights, if that beats `dense_cycles` a row.

    The choice follows `least_rows` alone, so that it is the same for every batch size.
    """
    target, summing = site.target, ending.summing
    weights = summing.weights.reshape(len(summing.weights), -1)
    (outputs, inputs), lanes = weights.shape, target.lanes
    if summing.product is not Product.FLOATS or min(least_rows, inputs, outputs) < lanes:
        return None
    entries = site.packed("nonzero", lambda: np.count_nonzero(weights))
    if entries > _DENSEST * weights.size:
        return None
    vectors = even_share(-(-least_rows // lanes), 4 if target.registers > 16 else 3)
    chunk = even_share(-(-inputs // lanes), target.level1_bytes // (4 * vectors * lanes**2)) * lanes
    kernel = SparseProduct(
        inputs, min(chunk, inputs), outputs, vectors, lanes, ending.epilogue(outputs)
    )
    multiplying = entries * (vectors + 1) / LOADS_PER_CYCLE * 1.1
    transposing = vectors * (inputs + outputs) * lanes.bit_length() / 2
    cycles = multiplying + transposing + -(-inputs // chunk) * outputs / GROUP * _CYCLES_PER_GROUP
    if cycles * -(-least_rows // kernel.pixels) > dense_cycles * least_rows:
        return None

    stream = site.packed(("stream", vectors), lambda: _stream(kernel, weights, summing.initial))
    tasks = -(-rows // kernel.pixels)
    last_row = min((tasks - 1) * kernel.pixels, rows - lanes)
    made, read = (
        Sweep(tensor, rows * n, tasks, kernel.pixels * n, last_row * n, 0, kernel.pixels * n)
        for tensor, n in ((ending.output, outputs), (x, inputs))
    )
    arguments: tuple[Argument, ...] = (
        At(x),
        stream,
        rows,
        *ending.arguments(kernel.epilogue, range(outputs)),
    )
    return Launch(
        kernel, arguments, tasks, tasks * cycles, sweeps=(made, read, *ending.sweeps(made))
    )


def _stream(kernel: SparseProduct, weights: Array, bias: Array) -> At:
    words = []
    for start in range(0, kernel.inputs, kernel.chunk):
        new = weights[:, start : start + kernel.chunk]
        words += _groups(
            np.pad(new, ((0, 0), (kernel.chunk - new.shape[1], 0))), bias, kernel.pixels
        )
    return constant(np.concatenate(words).astype(np.int32))


def _groups(weights: Array, bias: Array, pixels: int) -> list[Array]:
    """Channels with about as many weights share a group, so that few of its turns are idle."""
    outputs, inputs = weights.shape
    # A last channel and a last input, both of zeros, fill out the groups and the turns.
    weights, bias = np.pad(weights, (0, 1)), np.pad(bias, (0, 1))
    counts = np.count_nonzero(weights, axis=1)
    order = np.pad(
        np.argsort(counts[:-1], kind="stable"), (0, -outputs % GROUP), constant_values=outputs
    )
    places = np.argsort(weights == 0, axis=1, kind="stable")
    places[np.arange(inputs + 1) >= counts[:, None]] = inputs
    entries = np.stack([places * pixels, np.take_along_axis(weights, places, 1).view(np.int32)], -1)
    heads = np.stack([np.arange(outputs + 1) * pixels, bias.view(np.int32)], -1)
    words = []
    for group in order.reshape(-1, GROUP):
        turns = counts[group].max()
        words += [
            np.array([turns]),
            heads[group].ravel(),
            entries[group, :turns].swapaxes(0, 1).ravel(),
        ]
    return words
