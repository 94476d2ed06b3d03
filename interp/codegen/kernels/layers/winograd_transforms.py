"""Winograd's minimal filtering along one axis, from the interpolation points 0, +-p, and infinity.

Transformed values are ordered as their points: 0, then +p and -p for each pair, then infinity.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from interp.codegen.emit.value import Value, multiply_add
from interp.ir import Array


class Scheme(NamedTuple):
    pairs: tuple[float, ...]
    taps: int

    @property
    def inputs(self) -> int:
        return 2 * len(self.pairs) + 2

    @property
    def outputs(self) -> int:
        return self.inputs - self.taps + 1

    def filter_matrix(self) -> Array:
        """Takes `taps` weights to their `inputs` transformed ones."""
        points = [0.0, *(sign * point for point in self.pairs for sign in (1, -1))]
        rows = [
            point ** np.arange(self.taps) / math.prod(point - x for x in points if x != point)
            for point in points
        ]
        return np.array([*rows, np.eye(self.taps)[-1]])

    def transform_inputs(self, x: Sequence[Value]) -> list[Value]:
        everywhere = _polynomial_with_roots([point**2 for point in self.pairs])
        transformed = [_weighted_sum(x[0::2], everywhere)]
        for point in self.pairs:
            elsewhere = _polynomial_with_roots([other**2 for other in self.pairs if other != point])
            even, odd = _weighted_sum(x[2::2], elsewhere), _weighted_sum(x[1:-1:2], elsewhere)
            transformed += [_weighted_sum([odd, even], [sign * point, 1]) for sign in (1, -1)]
        return [*transformed, _weighted_sum(x[1::2], everywhere)]

    def transform_products(self, products: Sequence[Value]) -> list[Value]:
        at_zero, *paired, at_infinity = products
        sums = [plus + minus for plus, minus in zip(paired[::2], paired[1::2])]
        differences = [plus - minus for plus, minus in zip(paired[::2], paired[1::2])]
        outputs = []
        for power in range(self.outputs):
            ends = [at_zero] * (power == 0) + [at_infinity] * (power == self.outputs - 1)
            weights = [point**power for point in self.pairs] + [1] * len(ends)
            outputs.append(_weighted_sum((differences if power % 2 else sums) + ends, weights))
        return outputs


# With whole-number coefficients, and halves in the filter matrix, this one is exact for integers.
SMALL = Scheme((1,), 3)
# These points lose about a quarter of the accuracy that the usual +-1 and +-2 lose.
LARGE = Scheme((0.625, 1.5), 3)
WIDE = LARGE._replace(taps=5)


def on_both_axes(
    transform: Callable[[Sequence[Value]], list[Value]], rows: Iterable[Sequence[Value]]
) -> Iterator[list[Value]]:
    """Yields the result's columns. Both sides are lazy, so that few values are alive at once."""
    halfway = [transform(row) for row in rows]
    return (transform(column) for column in zip(*halfway))


def _polynomial_with_roots(roots: Sequence[float]) -> list[float]:
    """The lowest power's coefficient comes first, so the last is 1."""
    return [float(coefficient) for coefficient in np.atleast_1d(np.poly(roots))[::-1]]


def _weighted_sum(values: Sequence[Value], weights: Sequence[float]) -> Value:
    *others, (total, weight) = zip(values, weights, strict=True)
    total = total if weight == 1 else total * weight
    for value, weight in others:
        if abs(weight) == 1:
            total = total + value if weight == 1 else total - value
        else:
            total = multiply_add(value, weight, total)
    return total
