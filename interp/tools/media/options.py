"""What a user says about files, where neither they nor the model's metadata can."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from interp.errors import SetupError


@dataclass(frozen=True)
class Reading:
    range: Sequence[float] | None = None
    """The real values that stand for black and for white."""
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    """The model takes (pixel - mean) / std, for pixels of 0 to 255. One value, or one a channel."""
    sample_rate: int | None = None
    """The rate that the model takes, in Hz."""
    dtype: str | None = None
    """What a raw or text file holds. With `int8`, an image's bytes are stored values too."""
    decimal: str | None = None
    """The decimal mark of a text file."""
    columns: str | Sequence[str] | None = None
    """The names of a table's columns in the model's order, or `"all"` for the file's own order."""
    stream: bool = False
    """Whether an array holds a sequence of frames, and each frame of a clip is answered."""
    hop: int | None = None
    """The samples from one frame of a clip to the next. By default frames do not overlap."""

    def __post_init__(self) -> None:
        if (self.mean is None) != (self.std is None) or (self.range and self.mean):
            raise SetupError("give either --range, or both --mean and --std")
        if self.range is not None and (len(self.range) != 2 or self.range[0] == self.range[1]):
            raise SetupError("--range takes two different numbers, LO,HI")
        numbers = [*(self.range or ()), *(self.mean or ()), *(self.std or ())]
        if not all(map(math.isfinite, numbers)) or 0 in (self.std or ()):
            raise SetupError("--range, --mean and --std must be finite, and --std not zero")

    @property
    def column_names(self) -> Sequence[str]:
        return self.columns.split(",") if isinstance(self.columns, str) else self.columns or ()

    @property
    def normalization(self) -> tuple[Sequence[float], Sequence[float]] | None:
        if self.range:
            low, high = self.range
            return [-255 * low / (high - low)], [255 / (high - low)]
        return (self.mean, self.std) if self.mean and self.std else None
