"""Line up the layers of two models: by name, and then by their place in the graph."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import NamedTuple

from interp.ir import Tensor
from interp.runtime.observing.tracing import Layer, Trace


class Pair(NamedTuple):
    a: Layer
    b: Layer
    by: str
    """`position` for an input, `name` or `structure`."""


class _Side:
    """One model's layers, without those that are computed from constants alone."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.layers: dict[Tensor, Layer] = {}
        self.numbers: dict[Tensor, int] = {}
        """The pair that each matched tensor is in."""
        for layer in trace.layers:
            operation = layer.operation
            if not operation or any(t in self.layers or t.is_variable for t in operation.operands):
                self.layers[layer.tensor] = layer

    def inputs(self) -> list[Layer]:
        return [layer for layer in self.layers.values() if not layer.operation]

    def unmatched(self) -> list[Layer]:
        return [layer for tensor, layer in self.layers.items() if tensor not in self.numbers]

    def kind(self, layer: Layer) -> Hashable:
        """What survives quantisation."""
        assert layer.operation
        operation = layer.operation
        activation = operation.options.get("fused_activation_function", "NONE")
        place = operation.outputs.index(layer.tensor)
        return operation.kind, activation, place, self.trace[layer.name].shape

    def operands(self, layer: Layer) -> list[Tensor]:
        operands = layer.operation.operands if layer.operation else []
        return [tensor for tensor in operands if tensor in self.layers]

    def anchors(self, layer: Layer) -> set[int]:
        """The nearest pairs upstream, past whatever has no counterpart, such as a QUANTIZE."""
        seen, pending = set(), self.operands(layer)
        while pending:
            tensor = pending.pop()
            if tensor not in seen and tensor not in self.numbers:
                pending += self.operands(self.layers[tensor])
            seen.add(tensor)
        return {self.numbers[tensor] for tensor in seen if tensor in self.numbers}


def match_layers(
    first: Trace, second: Trace, distance: Callable[[Layer, Layer], float]
) -> tuple[list[Pair], list[Layer], list[Layer]]:
    """The pairs, in the first model's order, and what is left of each model.

    Where structure cannot tell layers apart, as with a query and a key, `distance` does.
    """
    a, b = _Side(first), _Side(second)
    pairs: dict[Tensor, Pair] = {}

    def match(pair: Pair) -> None:
        if first[pair.a.name].shape == second[pair.b.name].shape:
            a.numbers[pair.a.tensor] = b.numbers[pair.b.tensor] = len(pairs)
            pairs[pair.a.tensor] = pair

    for inputs in zip(a.inputs(), b.inputs()):
        match(Pair(*inputs, "position"))
    named = {layer.name: layer for layer in b.unmatched() if layer.name == layer.tensor.name}
    for layer in a.unmatched():
        if layer.name in named:
            match(Pair(layer, named[layer.name], "name"))
    by_kind: defaultdict[Hashable, list[Layer]] = defaultdict(list)
    for layer in b.unmatched():
        if layer.operation:
            by_kind[b.kind(layer)].append(layer)
    for layer in a.unmatched():
        if layer.operation and (twins := _twins(by_kind[a.kind(layer)], a.anchors(layer), b)):
            twin = min(twins, key=lambda twin: distance(layer, twin)) if twins[1:] else twins[0]
            by_kind[a.kind(layer)].remove(twin)
            match(Pair(layer, twin, "structure"))
    return [pairs[tensor] for tensor in a.layers if tensor in pairs], a.unmatched(), b.unmatched()


def _twins(candidates: list[Layer], anchors: set[int], side: _Side) -> list[Layer]:
    """The first candidate that follows those anchors, and any others with its very operands."""
    first = next((layer for layer in candidates if side.anchors(layer) == anchors), None)
    return [each for each in candidates if first and side.operands(each) == side.operands(first)]
