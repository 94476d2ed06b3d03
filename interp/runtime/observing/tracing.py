"""See every tensor of a graph, by running a copy of it that has them all as outputs.

No backend can fuse an output away, so the copy needs no help from one.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from interp.ir import Array, Module, Operation, Tensor
from interp.ir.tensor import RESOURCE, VARIANT
from interp.runtime.engine import Engine
from interp.runtime.ports import EntryPoint, Port


class Layer(NamedTuple):
    name: str
    """The tensor's, with a number after it where that is missing or repeated."""
    tensor: Tensor
    operation: Operation | None
    """None for an input."""

    @property
    def port(self) -> Port:
        return Port.of(self.tensor, self.name)

    @property
    def label(self) -> str:
        return self.operation.label if self.operation else "input"


class Trace(dict[str, Array]):
    """The values by name, in the order in which they are made. `layers` says what each one is."""

    def __init__(self, values: Mapping[str, Array], layers: list[Layer]) -> None:
        super().__init__(values)
        self.layers = layers


def expose(engine: Engine, entry: EntryPoint) -> tuple[Engine, EntryPoint, list[Layer]]:
    """The entry point as it was before any pass, with an output for each layer."""
    originals = engine.originals
    graph = originals.get(entry.graph, entry.graph)
    makers = dict.fromkeys(graph.inputs) | graph.producers()
    layers: dict[str, Layer] = {}
    for tensor, operation in makers.items():
        if tensor.dtype not in (RESOURCE, VARIANT):
            name = tensor.name
            while not name or name in layers:
                name += f"#{len(layers) if tensor.index is None else tensor.index}"
            layers[name] = Layer(name, tensor, operation)
    # Another graph may call this one, and expects the outputs that it has.
    exposed = replace(graph, outputs=[layer.tensor for layer in layers.values()])
    module = Module([*(originals.values() or engine.module.graphs), exposed])
    ports = tuple(layer.port for layer in layers.values())
    return (
        Engine(module, engine.backend),
        EntryPoint(exposed, entry.inputs, ports),
        list(layers.values()),
    )
