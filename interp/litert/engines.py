"""The engine behind an interpreter, which is made anew when a resize goes beyond the model's."""

from collections.abc import Sequence

from interp.api import make_engine
from interp.ir import Graph, Module, Shape, Tensor
from interp.ir.cloning import clone_module
from interp.runtime import snapshot
from interp.runtime.executor import Executor
from interp.runtime.ports import Port
from interp.runtime.state import State


class Engines:
    """Keeps `module` as the file has it, and runs a copy. Graphs are known by their number."""

    def __init__(self, module: Module, backend: str, threads: int, keep_tensors: bool) -> None:
        self.module = module
        self.executor: Executor | None = None
        self.graphs: list[Graph] = []
        """The copies. Unlike the engine's list, this keeps those that passes leave unused."""
        self._backend, self._threads, self._keep_tensors = backend, threads, keep_tensors
        self._resized: dict[tuple[int, int], tuple[Shape, frozenset[int]]] = {}

    def admit(self, number: int, shapes: Sequence[Shape]) -> Executor:
        """An executor whose graph takes inputs of these shapes.

        LiteRT resizes any axis, and passes rely on the fixed ones. So an axis that is resized is
        marked dynamic, and the model is optimised again.
        """
        inputs = (self.graphs or self.module.graphs)[number].inputs
        resized = {
            (number, position): (shape, _freed_axes(tensor, shape))
            for position, (tensor, shape) in enumerate(zip(inputs, shapes))
            if not Port.of(tensor).admits(shape)
        }
        if self.executor is None or resized:
            self.executor = self._build(self._resized | resized)
            self._resized |= resized
        return self.executor

    def _build(self, resized: dict[tuple[int, int], tuple[Shape, frozenset[int]]]) -> Executor:
        module = clone_module(self.module)
        graphs = list(module.graphs)
        for (number, position), (shape, dynamic_axes) in resized.items():
            tensor = graphs[number].inputs[position]
            tensor.shape, tensor.dynamic_axes = shape, dynamic_axes
        if self._keep_tensors:
            for graph in {module.main, *(signature.graph for signature in module.signatures)}:
                graph.outputs = _every_result(graph)
        engine = make_engine(module, self._backend, self._threads, not self._keep_tensors)
        executor = Executor(engine, State())
        if self.executor:
            snapshot.set_state(executor, snapshot.get_state(self.executor))
        self.graphs = graphs
        return executor

    def output_indices(self, number: int) -> list[int | None]:
        """The file's index for each output of the copy."""
        graph = self.module.graphs[number]
        return [t.index for t in (_every_result(graph) if self._keep_tensors else graph.outputs)]


def _every_result(graph: Graph) -> list[Tensor]:
    return graph.outputs + [tensor for tensor in graph.producers() if tensor not in graph.outputs]


def _freed_axes(tensor: Tensor, shape: Shape) -> frozenset[int]:
    if len(shape) != tensor.rank:
        return frozenset()
    return tensor.dynamic_axes | {axis for axis, n in enumerate(shape) if n != tensor.shape[axis]}
