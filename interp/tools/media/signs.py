"""Whether an image's bytes are signed. Read with the wrong sign, a photo jumps at mid-grey."""

import numpy as np

from interp.ir import Array
from interp.tools.media.layout import Layout

_CLEARLY_SMOOTHER = 0.8
_SMALL_STEP = 16
_LEAST_WRAPS = 32  # noise may well have fewer, and no crossing
_MOST_CROSSINGS = 0.1  # for each wrap
_MOST_EXTREMES = 0.5  # of the pixels


def look_unsigned(values: Array, layout: Layout) -> bool:
    """For raw bytes that an int8 input would take as they are."""
    axis = -1 if layout.channels_first else -2
    signed, unsigned = (
        np.abs(np.diff(values.view(dtype).astype(np.int16), axis=axis)).sum()
        for dtype in (np.int8, np.uint8)
    )
    return bool(unsigned < _CLEARLY_SMOOTHER * signed)


def look_signed(grey: Array) -> bool:
    """For an image file's pixels: they often wrap from near white to near black, and hardly ever
    pass gently through mid-grey. Pure black and white do not count, since drawings jump there.
    """
    left, right = grey[:, :-1].astype(np.int16), grey[:, 1:].astype(np.int16)
    low, high = np.minimum(left, right), np.maximum(left, right)
    wraps = np.count_nonzero((high - low > 255 - _SMALL_STEP) & (low > 0) & (high < 255))
    crossings = np.count_nonzero((high - low <= _SMALL_STEP) & (low < 128) & (high >= 128))
    is_drawing = np.mean((grey < _SMALL_STEP) | (grey > 255 - _SMALL_STEP)) > _MOST_EXTREMES
    return bool(not is_drawing and wraps >= _LEAST_WRAPS and crossings < _MOST_CROSSINGS * wraps)
