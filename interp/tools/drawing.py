"""A prediction as an image: boxes on the photo, a mask over it, or what the model has drawn."""

import colorsys
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from interp.errors import InputError, SetupError
from interp.formats.metadata import TensorNotes
from interp.ir import Array
from interp.runtime.ports import Port
from interp.tools.answers import Detection, Detections, Mask, Region
from interp.tools.files import write_atomically
from interp.tools.media.images import with_channels
from interp.tools.media.layout import Layout
from interp.tools.outline import Outline
from interp.tools.predict import Prediction
from interp.tools.values import real_values

if TYPE_CHECKING:
    from interp.api import Runner

_GOLDEN_RATIO = 0.618034  # hues this far apart stay distinct for any number of classes
_MASK_OPACITY = 140
_LONGEST_CAPTION = 40


def draw(
    runner: Runner | Outline, prediction: Prediction, output_range: Sequence[float] | None = None
) -> Image.Image:
    """`output_range` gives the real values of black and white in an image that the model makes."""
    if prediction.frames > 1 or any(answer.sample for answer in prediction.answers):
        raise InputError("an image shows one sample; save several as .npy or .npz")
    photo = prediction.photo and with_channels(prediction.photo, 3).copy()
    for answer in prediction.answers:
        if isinstance(answer.meaning, Mask):
            return _overlaid(photo, answer.meaning.mask(prediction.outputs), answer.items)
        if isinstance(answer.meaning, Detections):
            if photo is None:
                raise InputError("boxes are drawn on a photo, and no input is an image file")
            return _with_boxes(photo, answer.items)
    for port, notes in zip(runner.outputs, Outline.of(runner).output_notes):
        array = prediction.outputs[port.name]
        layout = Layout.of(array.shape)
        if layout and array.dtype.kind in "iuf":
            pixels = _as_pixels(layout.pixels(array), port, notes, output_range)
            return Image.fromarray(pixels[..., 0] if layout.channels == 1 else pixels)
    raise InputError("no output holds detections, a mask or an image; save them as .npy or .npz")


def write_image(path: Path, image: Image.Image) -> None:
    """As PNG if the name says so, and otherwise as JPEG."""
    stream = io.BytesIO()
    if path.suffix == ".png":
        image.save(stream, "PNG")
    else:
        image.convert("RGB").save(stream, "JPEG")
    write_atomically(path, stream.getvalue())


def _colour(index: int) -> tuple[int, ...]:
    return tuple(round(255 * x) for x in colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.7, 1))


def _with_boxes(photo: Image.Image, detections: list[Detection]) -> Image.Image:
    canvas = ImageDraw.Draw(photo)
    for found in reversed(detections):
        sides = np.nan_to_num([[found.left, found.top], [found.right, found.bottom]]).clip(0, 1)
        (left, top), (right, bottom) = np.sort(sides, axis=0) * np.subtract(photo.size, 1)
        colour, thickness = _colour(found.id), max(2, _text_size(photo) // 6)
        canvas.rectangle((left, top, right, bottom), outline=colour, width=thickness)
        _caption(photo, (left, top), f"{_name(found)} {found.score:.2f}", colour)
    return photo


def _overlaid(photo: Image.Image | None, mask: Array, regions: list[Region]) -> Image.Image:
    """Class 0 is the background, and is left clear."""
    indices, positions = np.unique(mask, return_inverse=True)
    palette = [(*_colour(index), _MASK_OPACITY if index else 0) for index in indices.tolist()]
    overlay = Image.fromarray(np.array(palette, np.uint8)[positions])
    photo = photo or Image.new("RGB", overlay.size)
    overlay = overlay.resize(photo.size, Image.Resampling.NEAREST)
    photo.paste(overlay, mask=overlay)
    top = 0.0
    for region in regions:
        if region.id:
            top = _caption(photo, (0, top), _name(region), _colour(region.id))
    return photo


def _name(item: Detection | Region) -> str:
    return item.label[:_LONGEST_CAPTION] or f"class {item.id}"


def _text_size(photo: Image.Image) -> int:
    return max(11, min(photo.size) // 28)


def _caption(
    photo: Image.Image, corner: tuple[float, float], text: str, colour: tuple[int, ...]
) -> float:
    """Write on a patch of colour, and return where it ends below."""
    size = _text_size(photo)
    canvas, font, margin = ImageDraw.Draw(photo), ImageFont.load_default(size), size / 4
    text = " ".join(text.split())
    width, height = canvas.textlength(text, font) + 2 * margin, size + 2 * margin
    left, top = max(0, min(corner[0], photo.width - width)), min(corner[1], photo.height - height)
    canvas.rectangle((left, top, left + width, top + height), fill=colour)
    canvas.text((left + margin, top + margin / 2), text, "black", font)
    return top + height


def _as_pixels(
    values: Array, port: Port, notes: TensorNotes, output_range: Sequence[float] | None
) -> Array:
    real = real_values(values, port).astype(np.float32)
    if output_range:
        low, high = output_range
        pixels = (real - low) * (255 / (high - low))
    elif notes.normalization and _suits(notes.normalization, real):
        mean, std = notes.normalization
        pixels = (real - mean) / std
    elif values.dtype in (np.uint8, np.int8):
        pixels = values.astype(np.float32) - np.iinfo(values.dtype).min
    else:
        raise SetupError(
            f"output {port.name!r} holds {real.min():.3g} to {real.max():.3g}, and the model does "
            "not say what is black and what is white; give --output-range LO,HI"
        )
    if np.isnan(pixels).any():
        raise InputError(f"output {port.name!r} holds NaN; --check-finite finds where it starts")
    return np.asarray(pixels.round().clip(0, 255), np.uint8)


def _suits(normalization: tuple[Array, Array], pixels: Array) -> bool:
    mean, std = normalization
    return {mean.size, std.size} <= {1, pixels.shape[-1]} and bool(std.all())
