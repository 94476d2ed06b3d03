"""A float matrix product whose weights are mostly zero.

A tile of pixels is transposed, so that pixels fill the lanes and each weight that is not zero costs
one multiplication for each vector of them. The sums are transposed back for the epilogue.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import transposed
from interp.codegen.emit.types import FLOAT32, INT32, INT64
from interp.codegen.emit.value import Index, Value, multiply_add, where
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.epilogue import Epilogue, EpilogueWriter, Piece
from interp.codegen.kernels.layers.staging import fill

GROUP = 4  # output channels that are summed together


@dataclass(frozen=True)
class SparseProduct(Kernel):
    """A task is `vectors * lanes` rows. There are at least `lanes` rows, inputs and outputs.

    Inputs are taken a `chunk` at a time, to stay in the first cache; the last chunk steps back.
    The weights are a stream of words. For each chunk and group of channels it has the number of
    turns, each channel's place among the sums with its bias, and for each turn and channel the
    place of an input with its weight. A channel that runs out early reads a row of zeros.
    Arguments: the source, the stream, the number of rows, and those of the epilogue.
    """

    inputs: int
    chunk: int
    outputs: int
    vectors: int
    lanes: int
    epilogue: Epilogue

    @property
    def pixels(self) -> int:
        return self.vectors * self.lanes

    @property
    def scratch_size(self) -> int:
        return 4 * self.pixels * (self.chunk + 1 + self.outputs + 1)

    def emit(self, function: Function, arguments: Arguments) -> None:
        columns, source = arguments.pointer(FLOAT32), arguments.pointer(FLOAT32)
        stream, rows = arguments.pointer(INT32), arguments.size()
        writer, lanes = EpilogueWriter(self.epilogue, arguments), self.lanes
        sums = columns + (self.chunk + 1) * self.pixels
        fill(columns + self.chunk * self.pixels, self.pixels, function.constant(0, FLOAT32))

        with function.loop(*arguments.tasks) as task:

            def first_row(vector: Index) -> Value:
                return xp.minimum(task.index * self.pixels + vector * lanes, rows - lanes)

            with function.loop(0, self.inputs, self.chunk, [stream]) as chunks:
                first = xp.minimum(function.index(chunks.index), self.inputs - self.chunk)
                with self._blocks(function, self.chunk) as (vector, channel):
                    corner = source + (first_row(vector) * self.inputs + first + channel)
                    destination = columns + (vector * lanes + channel * self.pixels)
                    for number, column in enumerate(self._transposed(corner, self.inputs)):
                        (destination + number * self.pixels).store(column)
                resumes = first > 0 if self.chunk < self.inputs else None
                with function.loop(0, self.outputs, GROUP, chunks.carried) as groups:
                    groups.carried = [self._sum_group(groups.carried[0], columns, sums, resumes)]
                chunks.carried = groups.carried
            with self._blocks(function, self.outputs) as (vector, channel):
                block = self._transposed(
                    sums + (vector * lanes + channel * self.pixels), self.pixels
                )
                pieces = [Piece(row, lanes, n * self.outputs, 0) for n, row in enumerate(block)]
                writer.write(pieces, first_row(vector) * self.outputs + channel, channel, 0)

    @contextlib.contextmanager
    def _blocks(self, function: Function, channels: int) -> Iterator[tuple[Index, Index]]:
        with (
            function.loop(0, self.vectors) as loop,
            function.covering(channels, self.lanes) as channel,
        ):
            yield loop.index, channel

    def _transposed(self, corner: Pointer, stride: int) -> Sequence[Value]:
        return transposed([(corner + row * stride).load(self.lanes) for row in range(self.lanes)])

    def _sum_group(
        self, stream: Pointer, columns: Pointer, sums: Pointer, resumes: Value | None
    ) -> Pointer:
        """Returns the rest of the stream."""
        lanes, starts = self.lanes, range(0, self.pixels, self.lanes)
        heads = [stream + 1 + 2 * channel for channel in range(GROUP)]
        places, initial = [], []
        for head in heads:
            own, bias = sums + head.load(), (head + 1).view(FLOAT32).load().splat(lanes)
            places += [own + start for start in starts]
            initial += [
                bias if resumes is None else where(resumes, (own + start).load(lanes), bias)
                for start in starts
            ]
        turns = stream.load().astype(INT64)
        with stream.function.loop(0, turns, carried=[heads[-1] + 2, *initial]) as loop:
            entry, *totals = loop.carried
            updated = []
            for channel in range(GROUP):
                x, weight = columns + entry.load(), (entry + 1).view(FLOAT32).load().splat(lanes)
                for start, total in zip(starts, totals[channel * self.vectors :]):
                    updated.append(multiply_add((x + start).load(lanes), weight, total))
                entry += 2
            loop.carried = [entry, *updated]
        for place, total in zip(places, loop.carried[1:]):
            place.store(total)
        rest: Pointer = loop.carried[0]
        return rest
