"""Operators whose point is how shapes meet."""

import numpy as np

from cker.types import Namespace, Operand, expect


def select_rows(picks: Operand, a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    """With one condition for each index along the first axis."""
    return xp.where(xp.reshape(picks, picks.shape + (1,) * (len(a.shape) - 1)), a, b)


def broadcast_sizes(a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    """The shape to which two shapes broadcast."""
    rank = max(a.shape + b.shape)
    a, b = (
        xp.concatenate([np.ones(rank - x.shape[0], x.dtype), x], axis=-1)
        if x.shape[0] < rank
        else x
        for x in (a, b)
    )
    agree = (a == b) | (a == 1) | (b == 1)
    expect(agree & (a >= 0) & (b >= 0), "the shapes do not broadcast", xp)
    return xp.where(a == 1, b, a)
