"""Operations, the graphs that order them, and the module that holds a model's graphs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from interp.ir.tensor import Tensor

CUSTOM_PREFIX = "CUSTOM:"


@dataclass(eq=False, slots=True)
class Operation:
    kind: str
    """A builtin's name, such as `CONV_2D`, or `CUSTOM:` and a custom operator's name."""
    inputs: list[Tensor | None]
    """None stands for an optional operand that is left out."""
    outputs: list[Tensor]
    options: dict[str, Any] = field(default_factory=dict)
    """Named as in the schema. An enum is its name, a vector a tuple, a subgraph a `Graph`."""
    index: int | None = None
    """The operation's number in the file that it came from."""
    origins: tuple[Operation, ...] = ()
    """The file's operations that a pass replaced with this one."""
    intermediates: list[Tensor] = field(default_factory=list)
    """Tensors without values, which carry the quantisation of an operator's inner results."""
    custom_data: bytes = b""
    version: int = 1

    @property
    def label(self) -> str:
        """How messages refer to it, such as `CONV_2D #3`."""
        kind = self.kind if self.kind.isprintable() else ascii(self.kind)
        index = self.origins[-1].index if self.origins else self.index
        return kind if index is None else f"{kind} #{index}"

    @property
    def operands(self) -> list[Tensor]:
        """The inputs that are present."""
        return [tensor for tensor in self.inputs if tensor is not None]

    def reading(self, inputs: list[Tensor | None]) -> Operation:
        """As `dataclasses.replace`, which is too slow to call for each operation and shape."""
        return Operation(
            self.kind,
            inputs,
            self.outputs,
            self.options,
            self.index,
            self.origins,
            self.intermediates,
            self.custom_data,
            self.version,
        )

    def subgraphs(self) -> Iterator[Graph]:
        for value in self.options.values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Graph):
                    yield item

    def __repr__(self) -> str:
        return f"Operation({self.label})"


@dataclass(eq=False, slots=True)
class Graph:
    """Operations in the order in which they run. Only a variable is written more than once."""

    name: str = "main"
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    file_tensors: Sequence[Tensor] = ()
    """The tensors of the file that it came from, by index, whether or not anything uses them."""

    def tensors(self) -> list[Tensor]:
        """Every tensor that the graph mentions, once each, in order of appearance."""
        found = list(self.inputs)
        for operation in self.operations:
            found += [*operation.operands, *operation.intermediates, *operation.outputs]
        return list(dict.fromkeys(found + self.outputs))

    def producers(self) -> dict[Tensor, Operation]:
        return {tensor: operation for operation in self.operations for tensor in operation.outputs}

    def readers(self) -> defaultdict[Tensor, list[Operation]]:
        readers: defaultdict[Tensor, list[Operation]] = defaultdict(list)
        for operation in self.operations:
            for tensor in dict.fromkeys(operation.operands):
                readers[tensor].append(operation)
        return readers

    def __repr__(self) -> str:
        return f"Graph({self.name!r}, {len(self.operations)} operations)"


@dataclass(eq=False, slots=True)
class Signature:
    """A named entry point. Names map to positions in the graph's inputs and outputs."""

    key: str
    graph: Graph
    inputs: dict[str, int]
    outputs: dict[str, int]


@dataclass(eq=False, slots=True)
class Module:
    """A whole model. The first graph is the one that runs by default."""

    graphs: list[Graph]
    signatures: list[Signature] = field(default_factory=list)
    description: str = ""
    metadata: dict[str, bytes] = field(default_factory=dict)
    attachments: dict[str, bytes] = field(default_factory=dict)
    """Files, such as labels, from the zip that follows the flatbuffer."""

    @property
    def main(self) -> Graph:
        return self.graphs[0]
