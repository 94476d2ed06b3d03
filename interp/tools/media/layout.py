"""How a tensor holds an image."""

from typing import NamedTuple

import numpy as np

from interp.ir import Array, Shape

MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # Pillow's, by the number of channels


class Layout(NamedTuple):
    """A size of -1 is dynamic."""

    height: int
    width: int
    channels: int
    channels_first: bool
    rank: int

    @classmethod
    def of(cls, shape: Shape) -> Layout | None:
        """None unless it can be a grey, RGB or RGBA image, with or without a batch axis."""
        layouts = (layout for layout in cls.candidates(shape) if layout.channels in MODES)
        return next(layouts, None)

    @classmethod
    def candidates(cls, shape: Shape) -> list[Layout]:
        """Every way to see the shape as one grid of more than one row and column."""
        rank = len(shape)
        if rank == 2 or (rank == 3 and shape[0] == -1 and shape[2] not in MODES):
            found = [cls(shape[-2], shape[-1], 1, True, rank)]
        elif rank == 3 or (rank == 4 and shape[0] in (1, -1)):
            first, second, third = shape[-3:]
            found = [cls(first, second, third, False, rank), cls(second, third, first, True, rank)]
        else:
            found = []
        return [layout for layout in found if {layout.height, layout.width}.isdisjoint((0, 1))]

    def tensor(self, pixels: Array) -> Array:
        """From height, width and channels."""
        if self.rank == 2:
            return pixels[..., 0]
        return np.moveaxis(pixels, -1, 0) if self.channels_first else pixels

    def pixels(self, tensor: Array) -> Array:
        """To height, width and channels."""
        if self.channels_first:
            return np.moveaxis(tensor.reshape(self.channels, self.height, self.width), 0, -1)
        return tensor.reshape(self.height, self.width, self.channels)
