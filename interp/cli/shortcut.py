"""The way round loading a model, for `interp run`."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from interp.cli.options import ModelChoice
from interp.errors import ModelError
from interp.ir import Array
from interp.runtime.image import Image, image_key
from interp.runtime.inputs import dequantized, gather_inputs
from interp.runtime.settings import usable_cpus

if TYPE_CHECKING:
    from interp.api import Runner
    from interp.tools.outline import Outline


class Shortcut:
    """A model that is loaded only if the cache has no image that will do."""

    def __init__(self, choice: ModelChoice, dequantize: bool, needs_model: bool) -> None:
        self._choice = choice
        self._dequantize = dequantize
        self._key = None if needs_model else self._present_key()
        self._image = Image.stored(self._key) if self._key else None
        known = self._image or self.runner
        self.inputs, self.outputs = known.inputs, known.outputs

    @property
    def has_attachments(self) -> bool:
        return bool(
            self._image.remarks["attachments"] if self._image else self.runner.module.attachments
        )

    @functools.cached_property
    def runner(self) -> Runner:
        return self._choice.runner(self._dequantize)

    def outline(self) -> Outline:
        from interp.tools.outline import Outline  # a run on arrays alone starts faster without it

        if self._image is None:
            return Outline.of(self.runner)._replace(run=self.run)
        plain = self._image.remarks["outline"]
        return Outline.from_plain(self.inputs, self.outputs, self.run, plain)

    def run(self, /, *positional: Any, **named: Any) -> dict[str, Array]:
        """As `Runner.run`, from fresh state."""
        arrays = gather_inputs(self.inputs, positional, named)
        image = self._image if self._image and self._image.suits(arrays) else self._make(arrays)
        if image is None:
            return self.runner.run(*positional, **named)
        return {
            port.name: dequantized(array, port) if self._dequantize else array
            for port, array in zip(self.outputs, image.run(arrays))
        }

    def _make(self, arrays: Sequence[Array]) -> Image | None:
        if self._key is None:
            return None
        image = self.runner.image([array.shape for array in arrays])
        # The file may have changed between taking the key and loading it.
        if self._key != self._present_key():
            return None
        if image:
            with contextlib.suppress(ModelError):  # damaged metadata does not stop a plain run
                remarks = {"attachments": self.has_attachments, "outline": self.outline().plain()}
                image._replace(remarks=remarks).store(self._key)
        return image

    def _present_key(self) -> str | None:
        choice = self._choice
        settings = replace(choice, model="", threads=choice.threads or usable_cpus())
        return image_key(Path(choice.model), repr(settings)) if choice.backend == "native" else None
