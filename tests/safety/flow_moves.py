"""The moves that add loops, branches and state."""

import numpy as np

from interp import Builder
from interp.ir import Operation, Tensor
from tests.safety import moves
from tests.safety.growth import Growth

_INNER_MOVES = [moves.binary] * 3 + [moves.unary, moves.gate, moves.depthwise, moves.transpose]


class _Inner(Growth):
    """A subgraph, whose only inputs are like the given tensors."""

    def __init__(self, outer, tensors):
        super().__init__(outer.rng, len(outer.variants))
        self.tensors = [self.input("", t.shape, t.dtype, t.quantization) for t in tensors]
        for tensor, given in zip(self.tensors, tensors):
            self.vary(tensor, outer.shapes_of(given))
        self._rounded = {tensor for tensor in self.tensors if tensor.dtype.kind == "f"}

    fresh = Growth.weights

    def graph(self, *outputs):
        graph = super().graph(*outputs)
        self.mark_dynamic_axes(graph.tensors())
        return graph

    def results_like_inputs(self):
        """Some may be inputs, passed on as they are or swapped, and two may be one tensor."""
        models = list(self.tensors)
        for _ in range(self.pick(1, 2, 4)):
            self.attempt(self.pick(*_INNER_MOVES), self.pick(*self.tensors[-2:]))
        return [self._like(model) for model in models]

    def _like(self, model):
        fitting = [tensor for tensor in self.tensors if self.are_alike(tensor, model)]
        chosen = self.pick(fitting[-1], fitting[-1], *fitting)
        if chosen.quantization != model.quantization:
            return self.op("QUANTIZE", chosen, quantization=model.quantization)
        return chosen


def _declared(tensor):
    return Tensor("", tensor.dtype, tensor.shape, tensor.quantization)


def _call(g, kind, operands, results, **graphs):
    options = {f"{name}_subgraph_index": graph for name, graph in graphs.items()}
    outputs = g.append(Operation(kind, operands, list(map(_declared, results)), options))
    for output, result in zip(outputs, results):
        g.vary(output, g.shapes_of(result))


def loop(g, x):
    g.require(x.rank)
    carried = [x, g.pick(*(tensor for tensor in g.tensors if g.are_alike(tensor, x)))]
    operands = [g.constant(0), *carried]
    condition, body = _Inner(g, operands), _Inner(g, operands)
    counter = body.tensors.pop(0)
    results = body.results_like_inputs()
    more = condition.op("LESS", condition.tensors[0], g.pick(0, 1, 2, 3))
    graphs = {
        "cond": condition.graph(more),
        "body": body.graph(body.op("ADD", counter, 1), *results),
    }
    _call(g, "WHILE", operands, operands, **graphs)
    del g.tensors[-len(operands)]  # the counter


def branch(g, x):
    # An input of its own, since the condition has to be exact.
    condition = g.input(f"flag{len(g.tensors)}", (1,), np.bool_)
    graphs = {}
    for name in ("then", "else"):
        inner = _Inner(g, [x])
        graphs[name] = inner.graph(*inner.results_like_inputs())
    _call(g, "IF", [condition, x], [x], **graphs)


def delay_line(g, x):
    """Joins `x` to the end of what earlier runs have left, and keeps the newest of that."""
    g.require(x.rank >= 2 and not g.varying_axes(x))
    kept = (x.shape[0], g.pick(1, 2, x.shape[1]), *x.shape[2:])
    state = g.variable(kept, x.dtype, x.quantization)
    joined = g.op("CONCATENATION", state, x, axis=1)
    newest = g.op("SLICE", joined, [0, x.shape[1], *[0] * (x.rank - 2)], kept)
    Builder.append(g, Operation("RESHAPE", [newest, g.constant(kept)], [state]))
    g.tensors.remove(newest)


FLOW_MOVES = {loop: 1.2, branch: 0.7, delay_line: 1}
