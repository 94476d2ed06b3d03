"""Say where in a file a fault lies."""

from collections.abc import Sequence
from typing import TypeVar

from interp.errors import ModelError

Item = TypeVar("Item")


def located(error: ModelError, place: str) -> ModelError:
    return type(error)(f"{place}: {error}")


def pick(items: Sequence[Item], index: int, what: str) -> Item:
    """The item that an index from the file refers to."""
    if not 0 <= index < len(items):
        raise ModelError(f"refers to {what} {index}, but there are {len(items)}")
    return items[index]
