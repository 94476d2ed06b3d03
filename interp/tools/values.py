"""A tensor's values as real numbers, and the best of them."""

import numpy as np

from interp.ir import Array
from interp.runtime.inputs import dequantized
from interp.runtime.ports import Port

TOP_COUNT = 5


def real_values(array: Array, port: Port) -> Array:
    """An output of a model that may have dequantised it already."""
    return dequantized(array, port) if array.dtype == port.dtype else array


def real_limits(port: Port, margin: int = 0) -> tuple[float, float] | None:
    """The range of a tensor with one scale, widened by `margin` steps. None for any other."""
    if not (port.quantization and port.quantization.per_tensor and port.dtype.kind in "iu"):
        return None
    stored = np.iinfo(port.dtype)
    ends = np.array([stored.min - margin, stored.max + margin], float)
    low, high = dequantized(ends, port).tolist()
    return (low, high) if low < high else None


def top_indices(scores: Array, count: int) -> Array:
    """NaN goes first, so that it is never hidden. Of equal scores, the earlier comes first."""
    return np.lexsort((-scores, ~np.isnan(scores)))[:count]
