"""Operators whose first output has a length that depends on data, and a bound that does not."""

from collections.abc import Sequence

import numpy as np

from interp.ir import Array, TensorType
from interp.ops.plan import Arrays, Context, Deferred, Plan

COUNT = TensorType((), np.dtype(np.int64))


def trimmed(plan: Plan) -> Deferred:
    """The plan has one more output, a `COUNT` of the rows that it has filled in its first."""
    return Deferred(_trim, plan)


def _trim(_: Context, results: Arrays) -> Sequence[Array]:
    return results[0][: results[-1].item()], *results[1:-1]
