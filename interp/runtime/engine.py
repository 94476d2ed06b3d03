"""A checked module on a backend: all that the sessions of a model share."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from interp.errors import InputError, LimitError, ModelError
from interp.ir import Graph, Module, Shape
from interp.limits import current_limits
from interp.runtime.backend import Backend
from interp.runtime.planner import Planner
from interp.runtime.ports import EntryPoint
from interp.runtime.program import Blueprint, Program


class Engine:
    def __init__(
        self, module: Module, backend: Backend, originals: Mapping[Graph, Graph] | None = None
    ) -> None:
        """It keeps the limits that apply now."""
        self.limits = current_limits()
        self.module = module
        self.originals = originals or {}
        """A copy of each graph as it was before the passes, if any have run."""
        self.backend = backend
        self.planners = {graph: Planner(graph, backend) for graph in module.graphs}

    def program(self, entry: EntryPoint, shapes: Sequence[Shape]) -> Program:
        """The first one for inputs of these shapes."""
        with _blaming_shapes(entry, shapes):
            return self.planners[entry.graph].program(shapes)

    def blueprint(self, entry: EntryPoint, shapes: Sequence[Shape]) -> Blueprint:
        with _blaming_shapes(entry, shapes):
            return self.planners[entry.graph].blueprint(shapes)


@contextlib.contextmanager
def _blaming_shapes(entry: EntryPoint, shapes: Sequence[Shape]) -> Iterator[None]:
    """They are at fault if the model's own would not have failed."""
    try:
        yield
    except ModelError as error:
        if isinstance(error, LimitError) or list(shapes) == [port.shape for port in entry.inputs]:
            raise
        raise InputError(
            f"the model cannot take inputs of shapes {list(shapes)}: {error}"
        ) from None
