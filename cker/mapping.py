"""Apply an elementwise function to arrays at less cost than one call of it."""

from collections.abc import Callable, Sequence

import numpy as np

from cker.types import Array, Operand

_PIECE = 1 << 15  # elements, so that a function's temporary arrays stay in the cache


def in_pieces(function: Callable[..., Operand], inputs: Sequence[Array], out: Array) -> None:
    """`out[...] = function(*inputs)`. Only whole operands and scalars are cut up."""
    if out.size <= _PIECE or any(1 < x.size < out.size for x in inputs):
        out[...] = function(*inputs)
        return
    results, *operands = (x.reshape(-1) for x in (out, *inputs))
    for start in range(0, out.size, _PIECE):
        piece = slice(start, start + _PIECE)
        results[piece] = function(*(x[piece] if x.size > 1 else x for x in operands))


def tabulated_pairs(function: Callable[..., Operand], *dtypes: np.dtype) -> Callable[..., Operand]:
    """The same function of two 8-bit operands, as a table of its 65,536 results."""
    first, second = (np.arange(256, dtype=np.uint8).view(dtype) for dtype in dtypes)
    table = function(first[:, None], second).reshape(-1)
    return lambda a, b: table.take(a.view(np.uint8) * np.uint16(256) + b.view(np.uint8))
