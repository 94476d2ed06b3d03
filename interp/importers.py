"""Read an ONNX or PyTorch model, and run the rules that turn its nodes into our operations."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from interp.errors import ModelError, SetupError
from interp.formats import Source
from interp.formats.places import blaming
from interp.ir import Module
from interp.passes.importing import known_kinds, move_channels_last, translate_module


def import_file(source: Source, dialect: str) -> Module:
    """`dialect` is what `formats.foreign_dialect` says of the source."""
    module = translate_file(source, dialect)
    move_channels_last(module)
    return module


def translate_file(source: Source, dialect: str) -> Module:
    """The model in our operations, before any pass has run."""
    if not isinstance(source, str | os.PathLike):
        return translate_module(_read(bytes(source), None, dialect), dialect)
    path = Path(source)
    with blaming(path, ModelError):
        return translate_module(_read(path.read_bytes(), path, dialect), dialect)


def export_torch(module: Any, example_inputs: Sequence[Any], dynamic_shapes: Any) -> bytes:
    """The module as a `.pt2` file whose operators have conversions, as far as they can."""
    with _extra("torch"):
        from interp.formats.torch_export import export_archive

    return export_archive(module, example_inputs, dynamic_shapes, known_kinds("aten"))


def _read(content: bytes, path: Path | None, dialect: str) -> Module:
    if dialect == "aten":
        from interp.formats.pt2_reader import read_pt2

        return read_pt2(content)
    with _extra("onnx"):
        from interp.formats.onnx_reader import read_onnx

    return read_onnx(content, path, known_kinds("onnx"))


@contextlib.contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SetupError(f"{error}; install interp with its extra, as interp[{name}]") from None
