"""Functions of each row along the last axis that need one total of that row."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cker.types import Array, Namespace, Operand

type LookUp = Callable[[Operand], Operand]
"""Gives the entries of the 256 int32 values that go with a function, if any do."""

_SHORT_ROW = 32  # numpy's loop over a row costs as much as this many elements


@dataclass(frozen=True)
class RowFunction(ABC):
    """Three formulas. Generated code applies them to vectors, and `apply` to arrays."""

    takes_distances: ClassVar[bool] = True
    """Whether `x` is how far an element lies below its row's maximum, and not the element."""

    @abstractmethod
    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        """What an element adds to the total, in int64 or float64."""

    @abstractmethod
    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        """One or two numbers for the row."""

    @abstractmethod
    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        """It has the output's dtype."""

    def apply(self, x: Array, table: LookUp) -> Array:
        def along(x: Array, axis: int) -> Operand:
            x = distances(x, x.max(axis, keepdims=True)) if self.takes_distances else x
            total = self.term(x, table, np).sum(axis, keepdims=True)
            return self.result(x, self.statistics(total, np), table, np)

        return over_rows(along, x)


def distances(x: Operand, highest: Operand) -> Operand:
    return (highest if x.dtype.kind == "f" else highest.astype(np.int32)) - x


def over_rows(function: Callable[[Array, int], Array], x: Array) -> Array:
    """`function(x, -1)`, but with many short rows turned into columns."""
    *outer, length = x.shape
    if not 0 < length < _SHORT_ROW <= math.prod(outer):
        return function(x, -1)
    return function(x.reshape(-1, length).T.copy(), 0).T.reshape(*outer, -1)
