"""Round floats to whole numbers. Where no instruction does, LLVM would call the C library."""

from __future__ import annotations

from typing import Literal

import numpy as np

from interp.codegen.emit.value import Value, where

Direction = Literal["rint", "floor", "ceil", "trunc"]


def whole(x: Value, direction: Direction) -> Value:
    if not x.function.target.is_microcontroller:
        return x.intrinsic(direction)
    magnitude = abs(x)
    # From here on every float is whole, so adding this much rounds to the nearest.
    coarse = 2.0 ** np.finfo(x.dtype).nmant
    nearest = where(magnitude < coarse, (magnitude + coarse) - coarse, magnitude)
    if direction == "trunc":
        nearest = where(nearest > magnitude, nearest - 1, nearest)
    result = nearest.intrinsic("copysign", x)
    if direction == "floor":
        return where(result > x, result - 1, result)
    if direction == "ceil":
        return where(result < x, (result + 1).intrinsic("copysign", x), result)
    return result
