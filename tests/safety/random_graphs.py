"""Random valid graphs, with input shapes that they take."""

from typing import NamedTuple

import numpy as np

from interp.ir import Module
from tests.safety.flow_moves import FLOW_MOVES
from tests.safety.growth import CHANNELS, LARGEST_TENSOR, Growth
from tests.safety.index_moves import INDEX_MOVES
from tests.safety.moves import IMAGE_MOVES, MOVES

_ALL_MOVES = MOVES | FLOW_MOVES | INDEX_MOVES
_DTYPES = [*["float32", "int8"] * 4, "uint8", "uint8", "int16", "int32"]
_SIDES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 17]
_LONG_SIDES = [16, 20, 28, 33, 47]


class Sample(NamedTuple):
    module: Module
    shapes: list
    """Lists of the inputs' shapes, each of which the module takes. The declared ones come first."""


def random_sample(rng):
    growth = Growth(rng, variant_count=rng.choice([0, 0, 0, 0, 1, 2, 3, 9]))
    pick, moves, dtypes = growth.pick, _ALL_MOVES, _DTYPES
    if growth.chance(0.2):
        # Winograd's method and the depth-first schedule pay only on images of some size.
        shape = (pick(1, 1, 2), pick(*_LONG_SIDES), pick(*_LONG_SIDES), pick(8, 16, 17, 32, 32))
        moves, dtypes = IMAGE_MOVES, ["float32", "float32", "int8"]
    else:
        sides = _LONG_SIDES if growth.chance(0.2) else _SIDES
        inner = [pick(*sides) for _ in range(pick(2, 2, 2, 2, 2, 1, 1, 1, 0, 3))]
        shape = (pick(1, 1, 1, 2, 3), *inner[:2], *(2 for _ in inner[2:]), pick(*CHANNELS[:13]))
    first = growth.fresh(shape, np.dtype(pick(*dtypes)))
    axes = pick([0], [0], [len(shape) - 2], range(len(shape) - 1))
    growth.vary(first, [_resized(growth, shape, axes) for _ in growth.variants])
    growth.tensors.append(first)
    _grow(growth, moves, length=pick(3, 5, 8, 12, 16))

    read = growth.graph().readers()
    outputs = [t for t in growth.tensors if t not in read or growth.chance(0.05)]
    module = growth.module(*(outputs or growth.tensors[-1:]))
    inputs = module.main.inputs
    # Some files mark only the input. Loading cannot tell from that how several inputs are related.
    marks_all = any(map(growth.varying_axes, inputs[1:])) or growth.chance(0.5)
    growth.mark_dynamic_axes(module.main.tensors() if marks_all else inputs)
    return Sample(module, [[t.shape for t in inputs], *zip(*map(growth.shapes_of, inputs))])


def _resized(growth, shape, axes):
    def other_size(axis, n):
        if axis == 0:
            return 1 + growth.below(max(2, min(9, LARGEST_TENSOR // 8 // np.prod(shape[1:]))))
        return growth.pick(n + growth.below(8), 1 + growth.below(2 * n))

    return tuple(other_size(axis, n) if axis in axes else n for axis, n in enumerate(shape))


def _grow(growth, moves, length):
    # Each graph favours a few moves, so that runs of one kind, which fuse and pipeline, are common.
    weights = np.array(list(moves.values())) * growth.rng.exponential(size=len(moves))
    for move in growth.rng.choice(list(moves), 20 * length, p=weights / weights.sum()):
        x = growth.tensors[-1] if growth.chance(0.8) else growth.pick(*growth.tensors)
        growth.attempt(move, x)
        if len(growth.tensors) > length:
            break
