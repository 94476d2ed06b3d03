"""Cover a run of elements with vectors, of which the last may overlap the one before."""

from collections.abc import Iterator
from typing import NamedTuple

from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.rows import row_lanes


class Span(NamedTuple):
    lanes: int
    fixed_length: int | None
    """A run of one or two vectors is built into the code, since a loop would outweigh it."""

    @classmethod
    def of(cls, length: int, most_lanes: int) -> Span:
        lanes = row_lanes(length, most_lanes)
        return cls(lanes, length if length <= 2 * lanes else None)

    def starts(self, length: Value) -> Iterator[Index]:
        """Where each vector starts. The code of the caller's loop may land in a run-time loop."""
        if self.fixed_length:
            yield from sorted({0, self.fixed_length - self.lanes})
        else:
            with length.function.covering(length, self.lanes) as start:
                yield start
