"""Find the model in whatever a user hands over, or say what it is instead."""

import os
import re
from pathlib import Path

from interp.errors import ModelError
from interp.formats import dialect, nnpackage
from interp.formats.places import blaming
from interp.formats.reader import read_module
from interp.ir import Module
from interp.ir.paging import Content, read_file
from interp.ir.verifier import verify

type Source = str | os.PathLike[str] | bytes | bytearray | memoryview

_DIALECTS = {b"TFL3": dialect.tflite, b"CIR0": dialect.circle}
_ONNX_START = rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a]"
_FOREIGN_SUFFIXES = {".onnx": "onnx", ".pt2": "aten"}
_LOOKALIKES = {
    rb"\Z": "it is empty",
    rb"version https://git-lfs": "it is a Git LFS pointer; fetch the model with `git lfs pull`",
    rb"(?i)\s*<(!doctype|html|head|\?xml)": "it is a web page; download the raw file instead",
    _ONNX_START: "it looks like ONNX",
    rb"\x89HDF": "it looks like a Keras HDF5 model; convert it to .tflite first",
    rb"\x93NUMPY": "it is a NumPy array",
    rb"\x1f\x8b": "it is gzipped; unpack it first",
    rb"GGUF": "it looks like GGUF",
    rb"(?s).{1,7}\Z": "it is too short, and may be truncated",
}


def read_model(source: Source) -> Module:
    """Read a TFLite or Circle model, or an nnpackage, from a path or from bytes.

    The module shares no memory that can change with the file or with the caller's buffer.
    """
    if not isinstance(source, str | os.PathLike):
        return _read_content(source if isinstance(source, bytes) else memoryview(source).tobytes())
    path = Path(source)
    with blaming(path, ModelError):
        return _read_content(nnpackage.model_in_folder(path) if path.is_dir() else read_file(path))


def foreign_dialect(source: Source) -> str | None:
    """`onnx` or `aten` for a model that has to be imported. A path is known by its suffix."""
    if isinstance(source, str | os.PathLike):
        return _FOREIGN_SUFFIXES.get(Path(source).suffix.lower())
    start = bytes(memoryview(source)[:256])
    if start[4:8] in _DIALECTS:
        return None
    if start.startswith(b"PK") and b"/archive_format" in bytes(memoryview(source)[-4096:]):
        return "aten"
    return "onnx" if re.match(_ONNX_START, start) else None


def _read_content(content: Content) -> Module:
    if content[:4] == b"PK\x03\x04":
        content = nnpackage.model_in_zip(bytes(content))
    identifier = content[4:8]
    if identifier in _DIALECTS:
        module = read_module(content, _DIALECTS[identifier]())
        verify(module)
        return module
    causes = (cause for pattern, cause in _LOOKALIKES.items() if re.match(pattern, content[:256]))
    cause = next(causes, f"bytes 4 to 8 are {identifier!r}, where TFL3 or CIR0 should be")
    raise ModelError(f"not a TFLite or Circle model: {cause}")
