"""Say where in a file a fault lies."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TypeVar

from interp.errors import InputError, ModelError

Item = TypeVar("Item")


def located(error: ModelError, place: str) -> ModelError:
    return type(error)(f"{place}: {error}")


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name a user's file in whatever goes wrong with it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def pick(items: Sequence[Item], index: int, what: str) -> Item:
    """The item that an index from the file refers to."""
    if not 0 <= index < len(items):
        raise ModelError(f"refers to {what} {index}, but there are {len(items)}")
    return items[index]
