"""Say where in a file a fault lies."""

import contextlib
import os
from collections.abc import Iterator, Sequence

from interp.errors import Error, InputError, ModelError


def located(error: Error, place: str) -> Error:
    return type(error)(f"{place}: {error}")


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str], kind: type[Error] = InputError) -> Iterator[None]:
    """Name a user's file in whatever goes wrong with it, as an error of this kind."""
    try:
        yield
    except OSError as error:
        raise kind(f"{path}: {error.strerror}") from None
    except kind as error:
        raise located(error, str(path)) from None


def pick[Item](items: Sequence[Item], index: int, what: str) -> Item:
    """The item that an index from the file refers to."""
    if not 0 <= index < len(items):
        raise ModelError(f"refers to {what} {index}, but there are {len(items)}")
    return items[index]
