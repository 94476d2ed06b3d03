"""Rotary position embedding."""

import numpy as np

from cker.types import Namespace, Operand


def rotate_halves(x: Operand, sines: Operand, cosines: Operand, *, xp: Namespace = np) -> Operand:
    """Pair each element with the one half a row away."""
    half = x.shape[-1] // 2
    return x * cosines + xp.concatenate([-x[..., half:], x[..., :half]], axis=-1) * sines
