"""Turn files into the arrays that a model takes."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from interp.errors import InputError
from interp.formats.arrays import NUMPY_MAGICS, array_for, read_arrays
from interp.formats.places import blaming
from interp.ir import Array
from interp.runtime.inputs import in_port_order
from interp.tools.files import File
from interp.tools.media import audio, tables
from interp.tools.media.layout import Layout
from interp.tools.media.options import Reading
from interp.tools.media.pixels import pixel_scaler
from interp.tools.media.signs import look_signed
from interp.tools.outline import Outline

if TYPE_CHECKING:
    from PIL import Image

    from interp.api import Runner

_RAW_SUFFIXES = (".bin", ".raw")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf")


class Feed(NamedTuple):
    frames: list[tuple[Array, ...]]
    """The inputs of each run. There are several for a stream, or for a long clip."""
    photo: Image.Image | None
    """The first image, upright and at its own size."""


class _Input(NamedTuple):
    frames: Sequence[Array]
    photo: Image.Image | None = None
    holds_pixels: bool = False


class Reader:
    """Reads inputs for one entry point. A source is a path, a `File` or an array."""

    def __init__(self, runner: Runner | Outline, reading: Reading | None = None) -> None:
        self.ports = runner.inputs
        self._notes = Outline.of(runner).input_notes
        self._reading = reading or Reading()
        self._scalers: dict[int, Callable[[Array], Array]] = {}

    def read(self, sources: Sequence[Any], named: Mapping[str, Any] | None = None) -> Feed:
        """An input with one frame goes with every frame of the others."""
        ordered = in_port_order(self.ports, sources, named or {})
        inputs = [self._read(position, source) for position, source in enumerate(ordered)]
        if self._reading.normalization and not any(each.holds_pixels for each in inputs):
            raise InputError("--range, --mean and --std scale pixels, and no input holds any")
        counts = {len(each.frames) for each in inputs} - {1} or {1}
        if len(counts) > 1 or 0 in counts:
            raise InputError(f"the inputs have {[len(each.frames) for each in inputs]} frames")
        frames = [
            tuple(each.frames[frame % len(each.frames)] for each in inputs)
            for frame in range(counts.pop())
        ]
        return Feed(frames, next((each.photo for each in inputs if each.photo), None))

    def table(self, position: int, file: File) -> Array:
        """The numbers in a text file, before any scaling."""
        return tables.read_text(
            file.lines(), self.ports[position], self._notes[position], self._reading
        )

    def _read(self, position: int, source: Any) -> _Input:
        if isinstance(source, str | os.PathLike):
            source = File.read(source)
        if not isinstance(source, File):
            return self._from_array(position, np.asarray(source))
        with blaming(source.name):
            return self._from_file(position, source)

    def _from_file(self, position: int, file: File) -> _Input:
        port, notes, reading = self.ports[position], self._notes[position], self._reading
        suffix = PurePath(file.name).suffix.lower()
        if suffix in _SOUND_SUFFIXES:
            return _Input(audio.read_frames(file.content, port, notes, reading))
        if suffix in _RAW_SUFFIXES:
            array = tables.read_raw(file.content, port, reading)
        elif suffix in TEXT_SUFFIXES:
            array = self.table(position, file)
        elif file.content.startswith(NUMPY_MAGICS):
            array = array_for(port.name, read_arrays(file.content))
        else:
            return self._from_image(position, file.content)
        return self._from_array(position, array)

    def _from_array(self, position: int, array: Array) -> _Input:
        port, reading = self.ports[position], self._reading
        holds_pixels = array.dtype == np.uint8 and bool(
            reading.normalization or (reading.dtype == "uint8" and port.dtype != np.uint8)
        )
        if holds_pixels:
            array = self._scaled(position, array)
        is_one_frame = not reading.stream or not array.ndim or array.shape == port.shape
        return _Input([array] if is_one_frame else list(array), None, holds_pixels)

    def _from_image(self, position: int, content: bytes) -> _Input:
        from interp.tools.media.images import open_image, resized_pixels  # these need Pillow

        port, photo = self.ports[position], open_image(content)
        layout = Layout.of(port.shape_signature)
        if layout is None:
            raise InputError(f"input {port.name!r} is {port}, which is no image")
        pixels = resized_pixels(photo, layout)
        # A tensor that is saved as an image has the input's size, and no colours.
        may_be_tensor = photo.mode == "L" and photo.size == (layout.width, layout.height)
        is_in_doubt = port.dtype == np.int8 and not self._reading.dtype
        if may_be_tensor and is_in_doubt and look_signed(pixels[..., 0]):
            raise InputError(
                "its pixels wrap from white to black, as int8 values do when saved as an image; "
                "give --dtype int8 if that is what they are, or else --dtype uint8"
            )
        return _Input([self._scaled(position, layout.tensor(pixels))], photo, holds_pixels=True)

    def _scaled(self, position: int, pixels: Array) -> Array:
        if position not in self._scalers:
            port, notes = self.ports[position], self._notes[position]
            self._scalers[position] = pixel_scaler(port, notes, self._reading)
        return self._scalers[position](pixels)
