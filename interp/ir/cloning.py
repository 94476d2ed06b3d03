"""Copies that can be edited freely. Constants' arrays are shared, since nothing writes to them."""

from dataclasses import replace
from typing import Any

from interp.ir.graph import Graph, Module, Operation
from interp.ir.tensor import Tensor


def clone_operation(operation: Operation) -> Operation:
    """An operation that reads the same inputs, and writes outputs of its own."""
    cloner = _Cloner()
    cloner.tensors = {tensor: tensor for tensor in operation.operands}
    cloner.graphs = {graph: graph for graph in operation.subgraphs()}
    return cloner.operation(operation)


def clone_graph(graph: Graph) -> Graph:
    """The subgraphs that it calls are cloned too."""
    return _Cloner().graph(graph)


def clone_module(module: Module) -> Module:
    cloner = _Cloner()
    return replace(
        module,
        graphs=[cloner.graph(graph) for graph in module.graphs],
        signatures=[
            replace(s, graph=cloner.graph(s.graph), inputs=dict(s.inputs), outputs=dict(s.outputs))
            for s in module.signatures
        ],
        metadata=dict(module.metadata),
        attachments=dict(module.attachments),
    )


class _Cloner:
    def __init__(self) -> None:
        self.tensors: dict[Tensor, Tensor] = {}
        self.graphs: dict[Graph, Graph] = {}

    def graph(self, graph: Graph) -> Graph:
        if graph not in self.graphs:
            self.graphs[graph] = replace(
                graph,
                inputs=[self._tensor(tensor) for tensor in graph.inputs],
                outputs=[self._tensor(tensor) for tensor in graph.outputs],
                operations=[self.operation(operation) for operation in graph.operations],
                file_tensors=[self._tensor(tensor) for tensor in graph.file_tensors],
            )
        return self.graphs[graph]

    def operation(self, operation: Operation) -> Operation:
        return replace(
            operation,
            inputs=[tensor and self._tensor(tensor) for tensor in operation.inputs],
            outputs=[self._tensor(tensor) for tensor in operation.outputs],
            intermediates=[self._tensor(tensor) for tensor in operation.intermediates],
            options={name: self._option(value) for name, value in operation.options.items()},
        )

    def _tensor(self, tensor: Tensor) -> Tensor:
        if tensor not in self.tensors:
            self.tensors[tensor] = replace(tensor)
        return self.tensors[tensor]

    def _option(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._option, value))
        return self.graph(value) if isinstance(value, Graph) else value
