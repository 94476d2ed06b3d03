"""Passes over a row whose length is known only at run time, and is at least one vector."""

from collections.abc import Callable

from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import Combine, combine_lanes
from interp.codegen.emit.types import BOOL, INT32
from interp.codegen.emit.value import Value, where


def row_lanes(length: int, most: int) -> int:
    """The widest vector that fits in a row."""
    return min(most, 1 << (length.bit_length() - 1))


def reduce_row(
    length: Value, identity: Value, term: Callable[[Value], Value], combine: Combine
) -> Value:
    """Combine `term(start)`, a vector like `identity`, over the row, counting each element once."""
    function, lanes = length.function, identity.lanes
    with function.loop(0, length - (lanes - 1), lanes, [identity]) as whole:
        whole.carried = [combine(whole.carried[0], term(whole.index))]
    rest = length & (lanes - 1)
    with function.repeat(whole.carried, enters=rest != 0) as tail:
        is_new = function.vector(range(lanes, 0, -1), INT32) <= rest.astype(INT32)
        terms = where(is_new, term(length - lanes), identity)
        tail.carried, tail.again = [combine(tail.carried[0], terms)], function.constant(0, BOOL)
    return combine_lanes(tail.carried[0], combine)


def row_maximum(x: Pointer, length: Value, lanes: int) -> Value:
    """It may lose a NaN, which then turns up in its own distance from the maximum."""
    with length.function.loop(
        0, length - lanes, lanes, [(x + (length - lanes)).load(lanes)]
    ) as loop:
        loop.carried = [_larger((x + loop.index).load(lanes), loop.carried[0])]
    return combine_lanes(loop.carried[0], _larger)


def _larger(a: Value, b: Value) -> Value:
    return where(a > b, a, b)
