"""Reductions over any axes, and what is built from them."""

import math
from collections.abc import Sequence

import numpy as np

from interp.passes.importing.blocks.choices import where
from interp.passes.importing.blocks.formulas import exp, log, sqrt
from interp.passes.importing.blocks.sizes import vector
from interp.passes.importing.value import Size, Value, op


def reduce(kind: str, x: Value, axes: Sequence[Size], keep: bool = True) -> Value:
    if x.dtype == np.bool:
        kind = {"REDUCE_MAX": "REDUCE_ANY", "REDUCE_MIN": "REDUCE_ALL"}.get(kind, kind)
    return op(kind, x, vector(axes), keep_dims=bool(keep)) if axes else x


def log_sum_exp(x: Value, axes: Sequence[Size], keep: bool) -> Value:
    largest = reduce("REDUCE_MAX", x, axes)
    shift = where(abs(largest) < np.finfo(np.float32).max, largest, 0)
    total = reduce("SUM", exp(x - shift), axes, keep)
    return log(total) + reduce("SUM", shift, axes, keep)


def norm(x: Value, order: float, axes: Sequence[Size], keep: bool = True) -> Value:
    if order in (1, math.inf):
        return reduce("SUM" if order == 1 else "REDUCE_MAX", abs(x), axes, keep)
    if order == 2:
        return sqrt(reduce("SUM", x * x, axes, keep))
    return reduce("SUM", abs(x) ** order, axes, keep) ** (1 / order)


def softmax(x: Value, axis: int, logarithm: bool = False) -> Value:
    rows = x.move_axis(axis, -1)
    return (op("LOG_SOFTMAX", rows) if logarithm else op("SOFTMAX", rows)).move_axis(-1, axis)
