"""A model's metadata, lined up with an entry point's inputs or outputs."""

from interp.api import Runner
from interp.formats.metadata import TensorNotes, read_notes


def notes_on(runner: Runner, side: str) -> list[TensorNotes]:
    """`side` is `inputs` or `outputs`. Metadata speaks of the main graph alone."""
    notes = read_notes(runner.module, side) if runner.graph is runner.module.main else {}
    return [notes.get(position, TensorNotes()) for position in range(len(getattr(runner, side)))]
