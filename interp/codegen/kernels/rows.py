"""Passes over a row whose length is known only at run time, and is at least one vector."""

from __future__ import annotations

from collections.abc import Callable

from interp.codegen.emit import xp
from interp.codegen.emit.primitives import Combine, combine_lanes
from interp.codegen.emit.types import INT32
from interp.codegen.emit.value import Value, where


def row_lanes(length: int, most: int) -> int:
    """The widest vector that fits in a row."""
    return min(most, 1 << (length.bit_length() - 1))


def reduce_row(
    length: Value, identity: Value, term: Callable[[Value], Value], combine: Combine
) -> Value:
    """Combine `term(start)`, a vector like `identity`, over the row, counting each element once."""
    function, lanes = length.function, identity.lanes
    with function.loop(0, length, lanes, [identity]) as loop:
        start = xp.minimum(loop.index, length - lanes)
        terms = term(start)
        if lanes > 1:
            repeated = (loop.index - start).astype(INT32)
            terms = where(function.vector(range(lanes), INT32) < repeated, identity, terms)
        loop.carried = [combine(loop.carried[0], terms)]
    return combine_lanes(loop.carried[0], combine)
