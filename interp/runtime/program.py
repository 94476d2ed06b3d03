"""Programs: a graph planned for given shapes, shared by every session of a model.

A program runs up to the first operation whose plan depends on data. That one is planned when it is
invoked, and the shapes that it gives select the program for what follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from interp.ir import Operation, Tensor
from interp.ops.planning import Bindings, Step
from interp.runtime.arena import ALIGNMENT
from interp.runtime.backend import Linked, Stretch
from interp.runtime.placement import Placement

# Roughly what Python's objects and the tables of calls take.
_BYTES_PER_STEP = 512
_BYTES_PER_STEP_ON_CKER = 4 << 10
_BYTES_PER_REGION = 1 << 10


@dataclass(frozen=True, eq=False)
class Segment:
    """The operations of a graph from `start` to `end`, and the memory that they use."""

    inputs: list[Tensor]
    outputs: list[Tensor]
    """The graph's tensors that come from outside, and those that are needed afterwards."""
    bindings: Bindings
    """Of those, and of whatever else later operations read."""
    placement: Placement
    start: int
    end: int
    deferred: Operation | None
    """The graph's operation at `end`, if there is one."""

    @property
    def arena_size(self) -> int:
        """The bytes that an instance needs, at any address."""
        return self.placement.arena_size + ALIGNMENT - 1


@dataclass(frozen=True, eq=False)
class Program(Segment):
    """No more than a run needs, so that those for hundreds of shapes can be kept."""

    stages: Sequence[Step | Linked]
    nbytes: int
    """Roughly what it keeps alive, apart from the model's weights."""

    @property
    def footprint(self) -> int:
        """Likewise for an instance of it, apart from state."""
        owners = self.placement.owners
        own = sum(t.nbytes for t in owners if not (t.is_constant or t.is_variable))
        return self.nbytes + self.arena_size + own + _BYTES_PER_REGION * len(owners)


@dataclass(frozen=True, eq=False)
class Blueprint(Segment):
    """All that planning has worked out. Nothing is compiled yet."""

    steps: list[Step]
    stages: Sequence[Step | Stretch]
    folded_bytes: int = 0
    """Of the constants that follow from these shapes."""

    def linked(self) -> Program:
        on_cker = [stage.operation for stage in self.stages if isinstance(stage, Step)]
        places = {t: self.placement.places[t] for op in on_cker for t in op.operands + op.outputs}
        placement = replace(self.placement, places=places, lifetimes={})
        stages = [s if isinstance(s, Step) else s.link(self.placement) for s in self.stages]
        size = _BYTES_PER_STEP * (1 + len(self.steps)) + _BYTES_PER_STEP_ON_CKER * len(on_cker)
        ends = (self.start, self.end, self.deferred)
        return Program(
            self.inputs,
            self.outputs,
            self.bindings,
            placement,
            *ends,
            stages,
            size + self.folded_bytes,
        )
