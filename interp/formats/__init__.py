"""Translate between files and the IR."""

from typing import TYPE_CHECKING

from interp.lazy import lazy_names

if TYPE_CHECKING:
    from interp.formats.source import Source, foreign_dialect, read_model
    from interp.formats.writer import write_circle, write_tflite
else:
    __getattr__, __dir__ = lazy_names(__name__, ["source", "writer"])

__all__ = ["Source", "foreign_dialect", "read_model", "write_circle", "write_tflite"]
