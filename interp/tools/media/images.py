"""Image files, as a viewer shows them."""

import io

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from interp.errors import InputError
from interp.ir import Array
from interp.tools.media.layout import MODES, Layout

# Pillow knows many more, and hands some to other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
_WHITE_IN_16_BITS = 0xFFFF


def open_image(content: bytes) -> Image.Image:
    """Upright, and with 8 bits for each channel."""
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except UnidentifiedImageError:
        raise InputError(
            "not an image or a NumPy file, and not named like sound, .bin, .csv or .txt"
        ) from None
    except Exception as error:  # each of Pillow's decoders fails in ways of its own
        raise InputError(f"cannot read the image: {error}") from None
    return _narrowed(image) if image.mode[0] in "IF" else image


def with_channels(image: Image.Image, channels: int) -> Image.Image:
    """If no channel is left for alpha, white shows through."""
    mode = MODES[channels]
    if image.has_transparency_data and mode != "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    try:
        return image if image.mode == mode else image.convert(mode)
    except ValueError as error:
        raise InputError(f"cannot read the image: {error}") from None


def resized_pixels(image: Image.Image, layout: Layout) -> Array:
    """Height, width and channels. The whole image is stretched to fit."""
    width = image.width if layout.width < 0 else layout.width
    height = image.height if layout.height < 0 else layout.height
    image = with_channels(image, layout.channels)
    return np.atleast_3d(np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)))


def _narrowed(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips 16-bit grey where it should scale."""
    values = np.asarray(image)
    if image.mode == "F" or values.min() < 0 or values.max() > _WHITE_IN_16_BITS:
        raise InputError("its pixels are floats or wider than 16 bits; save them as .npy")
    return Image.fromarray(np.rint(values * (255 / _WHITE_IN_16_BITS)).astype(np.uint8))
