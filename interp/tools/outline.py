"""All that the tools need to feed an entry point and to read its outputs.

It can be kept beside an image, so that a cached `interp run` answers a photo without the model.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from interp.formats.metadata import TensorNotes, read_notes
from interp.ir import Array, Operation, Tensor
from interp.runtime.ports import Port

if TYPE_CHECKING:
    from interp.api import Runner

type Outputs = Mapping[str, Array]
type Run = Callable[..., Outputs]

DETECTOR = "CUSTOM:TFLite_Detection_PostProcess"


class Maker(NamedTuple):
    """The operation that gives an output, if that tells what the output means."""

    kind: str = ""
    number: int = 0
    """Its place in the graph."""
    slot: int = 0
    """The output's place among its own."""
    classes: int | None = None


class Outline(NamedTuple):
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    run: Run
    input_notes: list[TensorNotes]
    output_notes: list[TensorNotes]
    makers: list[Maker]

    @classmethod
    def of(cls, runner: Runner | Outline) -> Outline:
        if isinstance(runner, Outline):
            return runner
        notes = _notes(runner, "inputs"), _notes(runner, "outputs")
        makers = [_maker(tensor, runner.graph.operations) for tensor in runner.graph.outputs]
        return cls(runner.inputs, runner.outputs, runner.run, *notes, makers)

    def plain(self) -> list[Any]:
        """What an image lacks, in a form for JSON."""
        sides = self.input_notes, self.output_notes
        return [*(list(map(_plain_notes, side)) for side in sides), self.makers]

    @classmethod
    def from_plain(
        cls, inputs: Sequence[Port], outputs: Sequence[Port], run: Run, plain: list[Any]
    ) -> Outline:
        input_notes, output_notes = (list(map(_notes_from, side)) for side in plain[:2])
        return cls(inputs, outputs, run, input_notes, output_notes, [Maker(*m) for m in plain[2]])


def _notes(runner: Runner, side: str) -> list[TensorNotes]:
    """Metadata speaks of the main graph alone."""
    notes = read_notes(runner.module, side) if runner.graph is runner.module.main else {}
    return [notes.get(position, TensorNotes()) for position in range(len(getattr(runner, side)))]


def _maker(tensor: Tensor, operations: Sequence[Operation]) -> Maker:
    for number, operation in enumerate(operations):
        if operation.kind == DETECTOR and tensor in operation.outputs:
            slot = operation.outputs.index(tensor)
            return Maker(DETECTOR, number, slot, operation.options["num_classes"])
        if operation.kind == "ARG_MAX" and tensor in operation.outputs:
            return Maker("ARG_MAX", number, 0, operation.operands[0].size // (tensor.size or 1))
    return Maker()


def _plain_notes(notes: TensorNotes) -> dict[str, Any]:
    pair = notes.normalization
    return notes._asdict() | {"normalization": pair and [array.tolist() for array in pair]}


def _notes_from(plain: dict[str, Any]) -> TensorNotes:
    pair = plain["normalization"]
    arrays = pair and tuple(np.array(values, np.float32) for values in pair)
    return TensorNotes(**plain)._replace(normalization=arrays)
