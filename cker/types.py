"""Names for what the kernels take, and the one error that they raise."""

from typing import Any

import numpy as np
import numpy.typing as npt

type Array = npt.NDArray[Any]
type Shape = tuple[int, ...]
type Clamp = tuple[float, float]
UNBOUNDED: Clamp = (-np.inf, np.inf)

# An elementwise formula takes `xp`, which is numpy or a namespace that emits machine code, and
# operands to match: arrays, or vectors with the same operators, `dtype` and `astype`.
type Namespace = Any
type Operand = Any


class DataError(ValueError):
    """The values are wrong, though the shapes are right: an index out of range, a zero divisor."""


def expect(holds: Operand, message: str, xp: Namespace = np) -> None:
    """Raise unless it holds for every element. Under the tracer, generated code does so."""
    if xp is not np:
        xp.expect(holds, message)
    elif False in holds.tobytes():  # `all` takes ten times as long on a few
        raise DataError(message)
