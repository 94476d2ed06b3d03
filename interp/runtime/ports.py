"""The named inputs and outputs of an entry point."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from interp.errors import InputError
from interp.ir import DType, Graph, Quantization, Shape, Signature, Tensor
from interp.ir.tensor import describe_type


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    shape: Shape
    """As stored in the model, with a placeholder on each dynamic axis."""
    dtype: DType
    quantization: Quantization | None
    shape_signature: Shape
    """The shape with -1 on each axis that takes any size."""

    @classmethod
    def of(cls, tensor: Tensor, name: str | None = None) -> Port:
        name = name or tensor.name
        return cls(name, tensor.shape, tensor.dtype, tensor.quantization, tensor.shape_signature)

    def admits(self, shape: Shape) -> bool:
        return len(shape) == len(self.shape) and all(
            wanted in (-1, size) for wanted, size in zip(self.shape_signature, shape)
        )

    def __str__(self) -> str:
        return describe_type(self.dtype, self.shape_signature)


@dataclass(frozen=True)
class EntryPoint:
    graph: Graph
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    @classmethod
    def of(cls, graph: Graph, signature: Signature | None = None) -> EntryPoint:
        inputs = _ports(graph.inputs, signature.inputs if signature else {}, "input")
        outputs = _ports(graph.outputs, signature.outputs if signature else {}, "output")
        return cls(graph, inputs, outputs)


def position_of(key: int | str, ports: Sequence[Port], side: str) -> int:
    """Find an input or an output by its position or its name."""
    names = [port.name for port in ports]
    if key in names:
        return names.index(str(key))
    if isinstance(key, str) or not 0 <= key < len(ports):
        raise InputError(f"there is no {side} {key!r}; the {side}s are {names}")
    return key


def _ports(tensors: Sequence[Tensor], aliases: Mapping[str, int], side: str) -> tuple[Port, ...]:
    signed = {position: name for name, position in aliases.items()}
    names = [signed.get(position, tensor.name) for position, tensor in enumerate(tensors)]
    # A name may also be the very one that stands in for another.
    while clashes := {name for name, count in Counter(names).items() if count > 1 or not name}:
        names = [f"{side}_{i}" if name in clashes else name for i, name in enumerate(names)]
    return tuple(map(Port.of, tensors, names))
