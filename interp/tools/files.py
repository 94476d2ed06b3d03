"""A user's file, read into memory."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple, TypeAlias

from interp.errors import InputError
from interp.formats.places import blaming

PathLike: TypeAlias = str | os.PathLike[str]


class File(NamedTuple):
    """A file's bytes, which can travel to where its path means nothing."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: PathLike) -> File:
        with blaming(path):
            return cls(os.fspath(path), Path(path).read_bytes())

    def lines(self) -> list[str]:
        try:
            return [line.decode("utf-8-sig") for line in self.content.splitlines()]
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text; save it as UTF-8") from None
