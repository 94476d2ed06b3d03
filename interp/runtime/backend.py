"""What the runtime asks of a backend, and the reference backend, which gives every plan to cker."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Protocol

from interp.ir import Array, Operation, Tensor
from interp.ops.planning import Bindings, Step, plan_stretch
from interp.runtime.placement import Placement

type Call = Callable[[], None]
type Linked = Callable[[Array], Call]
"""Gives the call over the regions at some addresses, which it reads afresh each time."""


class Stretch(Protocol):
    """Consecutive steps that one native call runs."""

    def uses(self) -> list[list[Tensor]]:
        """The tensors in use at each successive moment of the call."""

    def link(self, placement: Placement) -> Linked:
        """Compile whatever code is new."""


class Backend(Protocol):
    name: str
    threads: int
    precision: str

    def plan(self, operations: Iterable[Operation], bindings: Bindings) -> tuple[list[Step], int]:
        """As `plan_stretch`, but past any control flow that it can run without Python."""

    def lower(
        self, steps: Sequence[Step], outputs: Collection[Tensor], views: Mapping[Tensor, Tensor]
    ) -> Sequence[Step | Stretch]:
        """Replace the steps that it knows. The steps that make `views` have nothing to do."""


class ReferenceBackend:
    name = "reference"
    threads = 1
    plan = staticmethod(plan_stretch)
    precision = "float32"

    def lower(
        self, steps: Sequence[Step], outputs: Collection[Tensor], views: Mapping[Tensor, Tensor]
    ) -> Sequence[Step | Stretch]:
        return [step for step in steps if not any(t in views for t in step.operation.outputs)]
