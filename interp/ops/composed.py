"""The plan of an operator whose kernel is written over `cker.primitives`."""

from dataclasses import dataclass

from interp.ops.plan import Arrays, Computed


@dataclass(frozen=True, eq=False)
class Composed(Computed):
    """The kernel takes a namespace `xp`, and returns a list: one array for each output, of its
    size but of any shape and dtype, and then the next value of the plan's state, if it has one.
    """

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        destinations = [*outputs, inputs[-1]] if self.state else outputs
        for destination, result in zip(destinations, self.kernel(*inputs), strict=True):
            destination[...] = result.reshape(destination.shape)
