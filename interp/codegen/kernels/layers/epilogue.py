"""The epilogue: finish a tile's sums, run the fused chain over them, and store the results."""

import enum
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, UINT8
from interp.codegen.emit.value import Index, Value, concatenate
from interp.codegen.kernels.chain import Chain
from interp.codegen.kernels.kernel import Arguments
from interp.codegen.kernels.layers.finish import SAMPLE_WORDS, Dequantized, Finish, Sums
from interp.ir import DType


class Spread(enum.Enum):
    """How a further input of the chain lines up with the output."""

    ELEMENTS = enum.auto()
    CHANNELS = enum.auto()
    SCALAR = enum.auto()


class Extra(NamedTuple):
    dtype: DType
    spread: Spread


class Piece(NamedTuple):
    """A vector whose first `used` lanes are consecutive in the output.

    Its offset, channel and sample count from those of its tile.
    """

    sums: Value
    used: int
    offset: int
    channel: int
    sample: int = 0


@dataclass(frozen=True)
class Epilogue:
    """The chain's inputs are the finished sums and then the extras.

    Arguments: the output, the finish's sections, a hybrid's samples, each extra, any tables.
    """

    finish: Finish
    table_length: int
    """Per-channel tables repeat up to this length, so that a vector may span several pixels."""
    chain: Chain
    extras: tuple[Extra, ...]
    shared_length: int | None = None
    """If all channels read the finish's sections from their start, how long those are."""

    @property
    def section_length(self) -> int:
        return self.shared_length or self.table_length

    @property
    def dtype(self) -> DType:
        return self.chain.links[-1].dtype if self.chain.links else self.finish.dtype

    @property
    def cost(self) -> float:
        return self.finish.cost + 6 * len(self.chain.links) + 1


class EpilogueWriter:
    def __init__(self, epilogue: Epilogue, arguments: Arguments) -> None:
        self._epilogue = epilogue
        self._output = arguments.pointer(epilogue.dtype)
        self._sections = []
        if epilogue.finish.sections:
            section = arguments.pointer(UINT8)
            for dtype in epilogue.finish.sections:
                self._sections.append(section.view(dtype))
                section += epilogue.section_length * dtype.itemsize
        is_hybrid = isinstance(epilogue.finish, Dequantized)
        self.samples = arguments.pointer(FLOAT32) if is_hybrid else None
        self._extras = [arguments.pointer(extra.dtype) for extra in epilogue.extras]
        self._tables = arguments.pointer(UINT8) if epilogue.chain.has_tables else None

    def write(self, pieces: Sequence[Piece], offset: Index, channel: Index, sample: Index) -> None:
        """Emit the tile that starts at this element of the output."""
        epilogue = self._epilogue
        output = self._output + offset
        step = 0 if epilogue.shared_length else 1
        sections = [section + channel if step else section for section in self._sections]
        samples = self.samples and self.samples + sample * SAMPLE_WORDS
        starts = {Spread.ELEMENTS: offset, Spread.CHANNELS: channel, Spread.SCALAR: 0}
        extras = [p + starts[extra.spread] for p, extra in zip(self._extras, epilogue.extras)]
        # Narrow results fill a register only when several vectors of sums go together.
        # So do those of a chain, whose long sequences of operations then overlap.
        together = 4 if epilogue.chain.links else 4 // epilogue.finish.dtype.itemsize
        for group in batched(pieces, together):
            sums = [
                Sums(
                    piece.sums,
                    [section + step * piece.channel for section in sections],
                    samples and samples + piece.sample * SAMPLE_WORDS,
                )
                for piece in group
            ]
            inputs = [epilogue.finish.apply(sums)]
            inputs += [_load(p, extra.spread, group) for p, extra in zip(extras, epilogue.extras)]
            results = epilogue.chain.apply(inputs, self._tables)
            for run in _runs(group):
                (output + run.offset).store(results[run.lanes], run.used)


class _Run(NamedTuple):
    """Of a group's joined lanes, those whose first `used` are consecutive in memory."""

    lanes: slice
    offset: int
    used: int


def _runs(group: Sequence[Piece]) -> Iterator[_Run]:
    lane = first_lane = count = 0
    for piece, following in zip(group, [*group[1:], None]):
        lane += piece.sums.lanes
        count += piece.used
        is_full = piece.used == piece.sums.lanes
        if not (is_full and following and following.offset == piece.offset + piece.used):
            yield _Run(slice(first_lane, lane), piece.offset + piece.used - count, count)
            first_lane, count = lane, 0


def _load(extra: Pointer, spread: Spread, group: Sequence[Piece]) -> Value:
    if spread is Spread.SCALAR:
        return extra.load().splat(sum(piece.sums.lanes for piece in group))
    if spread is Spread.CHANNELS:
        return concatenate([(extra + piece.channel).load(piece.sums.lanes) for piece in group])
    return concatenate(
        [
            (extra + run.offset).load(run.used, run.lanes.stop - run.lanes.start)
            for run in _runs(group)
        ]
    )
