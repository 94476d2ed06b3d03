"""Translate between files and the IR."""

from interp.formats.source import Source, read_model
from interp.formats.writer import write_circle, write_tflite

__all__ = ["Source", "read_model", "write_circle", "write_tflite"]
