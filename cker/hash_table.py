"""A table from strings or integers to either, which never changes once it is filled."""

import itertools

import numpy as np

from cker.types import Array

_MOST_HASHED_INTEGERS = 32  # more are found sooner by numpy's bisection


class HashTable:
    def __init__(self, keys: Array, values: Array) -> None:
        """The first value of a repeated key stands."""
        self.dtypes = (keys.dtype, values.dtype)
        self._entries = dict(zip(keys.ravel()[::-1].tolist(), values.ravel()[::-1].tolist()))
        self._sorted = None
        if keys.size and not keys.dtype.hasobject:
            rising, firsts = np.unique(keys, return_index=True)
            self._sorted = rising, values.take(firsts)

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, wanted: Array, default: Array) -> Array:
        """A missing key gives the first element of `default`."""
        missing = default.item(0)
        if self._sorted and wanted.size > _MOST_HASHED_INTEGERS:
            keys, values = self._sorted
            places = keys.searchsorted(wanted)
            found: Array = values.take(places, mode="clip")
            found[keys.take(places, mode="clip") != wanted] = np.array(missing, found.dtype)
            return found
        each = map(self._entries.get, wanted.ravel().tolist(), itertools.repeat(missing))
        return np.fromiter(each, default.dtype, wanted.size).reshape(wanted.shape)
