"""A bounded cache."""

from collections.abc import Callable, Hashable


class RecentValues[Value]:
    """A cache that drops the values that have gone unused for longest, to stay within a weight."""

    def __init__(self, capacity: int, weight: Callable[[Value], int] = lambda _: 1) -> None:
        self._room = capacity
        self._weight = weight
        self._values: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key in self._values:
            value = self._values[key] = self._values.pop(key)
            return value
        value = self._values[key] = make()
        self._room -= self._weight(value)
        while self._room < 0 and len(self._values) > 1:
            self._room += self._weight(self._values.pop(next(iter(self._values))))
        return value
