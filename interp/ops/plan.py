"""Plans: what `prepare` decides, and all that either backend needs to run an operation.

The kinds here serve many families. A family with a loop of its own defines its own kind.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from cker.mapping import in_pieces, tabulated_pairs
from cker.strided import View
from cker.types import Namespace, Operand
from interp.ir import Array, Graph, Tensor, TensorType

type Arrays = Sequence[Any]
"""One C-contiguous array for each operand, or None for an input that is left out."""

_FEWEST_TABULATED = 512  # elements, for which numpy is worth a table of 65,536 entries


@dataclass(frozen=True, eq=False)
class Plan(ABC):
    outputs: tuple[TensorType, ...]
    state: Tensor | None = field(default=None, kw_only=True)
    """A variable of the operator's own, which it is given as one more input."""

    @abstractmethod
    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        """Fill `outputs`. Of the inputs, only variables may be written to."""

    @property
    def lowered_as(self) -> type[Plan]:
        """The kind whose lowering takes it."""
        return type(self)

    @property
    def macs(self) -> int:
        """How many multiply-accumulates the definition takes."""
        return 0

    @property
    def work(self) -> int:
        """Its innermost steps, where these can far outnumber the elements of its tensors."""
        return self.macs


@dataclass(frozen=True, eq=False)
class Computed(Plan):
    """Call a kernel with the inputs. It returns the output, or a sequence if there are several."""

    kernel: Callable[..., Any]

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        results = self.kernel(*inputs)
        if len(outputs) == 1:
            outputs[0][...] = results
        else:
            for output, result in zip(outputs, results):
                output[...] = result


MOST_TRACED_TURNS = 64
"""Each turn of a traced kernel's Python loop has code of its own."""


@dataclass(frozen=True, eq=False)
class Traced(Computed):
    """The kernel takes a namespace `xp`, which is `cker.primitives` or the native backend's tracer.

    It returns an array or a list: one for each output, and then the next value of the plan's state
    if it has one. Each has the size of what it fills, in any shape and dtype, or broadcasts to it.
    """

    def results(self, inputs: Arrays, **namespace: Namespace) -> list[Operand]:
        results = self.kernel(*inputs, **namespace)
        return list(results) if isinstance(results, list | tuple) else [results]

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        destinations = [*outputs, inputs[-1]] if self.state else outputs
        for own, result in zip(destinations, self.results(inputs), strict=True):
            own[...] = result.reshape(own.shape) if result.size == own.size else result


@dataclass(frozen=True, eq=False)
class WideLookup(Computed):
    """An elementwise function of one int16 input, which generated code looks up."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size < _FEWEST_TABULATED:
            super().invoke(inputs, outputs)
        else:
            in_pieces(self.table.take, [inputs[0].view(np.uint16)], outputs[0])

    @functools.cached_property
    def table(self) -> Array:
        """The results, indexed by the input read as unsigned."""
        every_value = np.arange(1 << 16, dtype=np.uint16).view(np.int16)
        return np.asarray(self.kernel(every_value)).astype(self.outputs[0].dtype)


@dataclass(frozen=True, eq=False)
class Known(Plan):
    """The outputs follow from the inputs' types alone, as a shape does."""

    values: tuple[Array, ...]

    @classmethod
    def of(cls, *values: Array) -> Known:
        return cls(tuple(TensorType(value.shape, value.dtype) for value in values), values)

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        for output, value in zip(outputs, self.values):
            output[...] = value


@dataclass(frozen=True, eq=False)
class Alias(Plan):
    """The output is the first input's bytes under another type, so the two can share memory."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0].reshape(-1)[...] = inputs[0].reshape(-1).view(outputs[0].dtype)


class Formula(NamedTuple):
    """A `cker` function `f(*operands, **parameters, xp=np)` with its parameters, as a key."""

    function: Callable[..., Operand]
    parameters: tuple[tuple[str, Hashable], ...] = ()

    @classmethod
    def of(cls, function: Callable[..., Operand], **parameters: Hashable) -> Formula:
        return cls(function, tuple(parameters.items()))

    def __call__(self, *operands: Operand, xp: Namespace = np) -> Operand:
        return self.function(*operands, **dict(self.parameters), xp=xp)


@dataclass(frozen=True, eq=False)
class Elementwise(Plan):
    """Apply a formula to the inputs, broadcast together. It returns the output's dtype."""

    formula: Formula

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        function = self.formula.__call__
        are_bytes = len(inputs) == 2 and inputs[0].dtype.char in "bB" and inputs[1].itemsize == 1
        if are_bytes and outputs[0].size >= _FEWEST_TABULATED:
            function = self._tabulated(inputs[0].dtype, inputs[1].dtype)
        in_pieces(function, inputs, outputs[0])

    @functools.cached_property
    def _tabulated(self) -> Callable[..., Callable[..., Operand]]:
        return functools.cache(functools.partial(tabulated_pairs, self.formula.__call__))


@dataclass(frozen=True, eq=False)
class Lookup(Plan):
    """An 8-bit unary operator: 256 results, indexed by the input's byte read as unsigned."""

    table: Array

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        in_pieces(self.table.take, [inputs[0].view(np.uint8)], outputs[0])


class Move(NamedTuple):
    """Copy a view of an input into an equally shaped view of an output."""

    source: View
    destination: View
    input: int = 0
    output: int = 0
    formula: Formula | None = None
    """Applied to each element on its way."""


@dataclass(frozen=True, eq=False)
class Copy(Plan):
    """Rearrange elements: slices, pads, joins, transposes and the like."""

    moves: tuple[Move, ...]
    fill: Array | None = None
    """A scalar for the elements of the first output that no move writes."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if self.fill is not None:
            outputs[0][...] = self.fill
        for move in self.moves:
            if move.source.size:
                values = move.source.of(inputs[move.input])
                destination = move.destination.of(outputs[move.output])
                destination[...] = move.formula(values) if move.formula else values


@dataclass(frozen=True, eq=False)
class WholeCopy(Copy):
    """All of one input, in order."""

    @classmethod
    def of(cls, type: TensorType) -> WholeCopy:
        whole = View.dense([math.prod(type.shape)])
        return cls((type,), (Move(whole, whole),))

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = inputs[0].reshape(outputs[0].shape)

    @property
    def lowered_as(self) -> type[Plan]:
        return Copy


class Context(Protocol):
    """What a session offers to the operators that need more than their operands."""

    resources: dict[Hashable, Any]
    """State other than variable tensors. It lasts until the session is reset."""

    def call(self, graph: Graph, inputs: Sequence[Array]) -> list[Array]:
        """Run a subgraph, and return fresh arrays."""

    def loop(self, condition: Graph, body: Graph, values: Sequence[Array]) -> Sequence[Array]:
        """Run the body while the condition holds. The next loop may overwrite the results."""


@dataclass(frozen=True, eq=False)
class Deferred:
    """In place of a plan, where the outputs' shapes are known only once the operation has run."""

    run: Callable[[Context, Arrays], Sequence[Array]]
    """It may return its inputs, but must not keep them. The results have the declared dtypes."""
    prelude: Plan | None = None
    """If there is one it runs first, and `run` is given its outputs in place of the inputs."""
