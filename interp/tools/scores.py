"""The best of a vector of scores."""

import numpy as np

from interp.ir import Array

TOP_COUNT = 5


def top_indices(scores: Array, count: int) -> Array:
    """NaN goes first, so that it is never hidden. Of equal scores, the earlier comes first."""
    return np.lexsort((-scores, ~np.isnan(scores)))[:count]
