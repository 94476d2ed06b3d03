"""Checks of a module's structure, in linear time. Operands and options are left to `prepare`."""

import graphlib

import numpy as np

from interp.errors import ModelError
from interp.ir.graph import Graph, Module, Operation, Signature
from interp.ir.tensor import Quantization, Tensor
from interp.limits import current_limits


def verify(module: Module) -> None:
    """Raise a `ModelError` that names the first fault and its place."""
    if not module.graphs:
        raise ModelError("the model has no subgraphs")
    for number, graph in enumerate(module.graphs):
        try:
            verify_graph(graph)
        except ModelError as error:
            raise ModelError(f"subgraph {number}: {error}") from None
    _verify_calls(module.graphs)
    _verify_signatures(module)


def verify_graph(graph: Graph) -> None:
    for tensor in graph.tensors():
        if fault := _tensor_fault(tensor):
            raise ModelError(f"tensor {tensor.name!r}: {fault}")
    writers: dict[Tensor, Operation | None] = {}
    for tensor in graph.inputs:
        if tensor in writers or tensor.is_constant:
            raise ModelError(f"input {tensor.name!r} is listed twice, or is a constant")
        writers[tensor] = None

    def is_ready(tensor: Tensor) -> bool:
        return tensor in writers or tensor.is_constant or tensor.is_variable

    for operation in graph.operations:
        for tensor in operation.operands:
            if not is_ready(tensor):
                cause = _why_unwritten(tensor, graph)
                raise ModelError(f"{operation.label} reads {tensor.name!r}, {cause}")
        for tensor in operation.outputs:
            if is_ready(tensor) and not tensor.is_variable:
                writer = writers.get(tensor)
                cause = f"{writer.label} writes too" if writer else "is an input or a constant"
                raise ModelError(f"{operation.label} writes {tensor.name!r}, which {cause}")
            writers[tensor] = operation
    for tensor in graph.outputs:
        if not is_ready(tensor):
            raise ModelError(f"output {tensor.name!r} is never written")


def _why_unwritten(tensor: Tensor, graph: Graph) -> str:
    producers = graph.producers()
    if tensor not in producers:
        return "which has no data and is never written"
    needs = {
        operation: [
            producers[x] for x in operation.operands if x in producers and not x.is_variable
        ]
        for operation in graph.operations
    }
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        return f"before it is written: there is a cycle through {error.args[1][0].label}"
    return f"before {producers[tensor].label} writes it"


def _tensor_fault(tensor: Tensor) -> str | None:
    if min(tensor.shape, default=0) < 0:
        return f"its shape {tensor.shape} has a negative size"
    if not all(0 <= axis < tensor.rank for axis in tensor.dynamic_axes):
        return f"its dynamic axes {sorted(tensor.dynamic_axes)} do not suit rank {tensor.rank}"
    data = tensor.data
    if data is not None and (data.shape, data.dtype) != tensor.type:
        return f"it is {tensor.dtype} {tensor.shape}, but its data is {data.dtype} {data.shape}"
    return _quantization_fault(tensor, tensor.quantization) if tensor.quantization else None


def _quantization_fault(tensor: Tensor, quantization: Quantization) -> str | None:
    scales, axis, block_size = quantization.scales, quantization.axis, quantization.block_size
    if not scales.size or scales.shape != quantization.zero_points.shape:
        return f"it has {scales.size} scales and {quantization.zero_points.size} zero points"
    # Converters leave meaningless scales on floats, and a zero scale on a channel of zeros.
    if tensor.dtype.kind in "iu" and not np.isfinite(scales).all():
        return "it has a scale that is not finite"
    if quantization.per_tensor and not block_size:
        return None
    if not 0 <= axis < tensor.rank:
        return f"its quantised axis {axis} is out of range for shape {tensor.shape}"
    expected: tuple[float, ...] = (tensor.shape[axis],)
    if block_size:
        expected = (
            *tensor.shape[:axis],
            tensor.shape[axis] / block_size,
            *tensor.shape[axis + 1 :],
        )
    if scales.shape != expected:
        return f"scales of shape {scales.shape} do not suit axis {axis} of shape {tensor.shape}"
    return None


def _verify_calls(graphs: list[Graph]) -> None:
    calls: dict[Graph, list[Graph]] = {graph: [] for graph in graphs}
    for graph in graphs:
        for operation in graph.operations:
            for called in operation.subgraphs():
                if called not in calls:
                    raise ModelError(f"{operation.label} calls {called.name!r}, not in the module")
                calls[graph].append(called)
    try:
        callees_first = list(graphlib.TopologicalSorter(calls).static_order())
    except graphlib.CycleError as error:
        graph = error.args[1][0]
        raise ModelError(f"subgraph {graphs.index(graph)} {graph.name!r} is recursive") from None
    depths: dict[Graph, int] = {}
    sizes: dict[Graph, int] = {}
    for graph in callees_first:
        depths[graph] = max((depths[called] + 1 for called in calls[graph]), default=0)
        sizes[graph] = len(graph.operations) + sum(sizes[called] for called in calls[graph])
        current_limits().check("nesting", depths[graph], "how deeply subgraphs nest")
        current_limits().check("operations", sizes[graph], f"the operations of {graph.name!r}")


def _verify_signatures(module: Module) -> None:
    graphs, keys = set(module.graphs), set()
    for signature in module.signatures:
        if signature.key in keys:
            raise ModelError(f"two signatures have the key {signature.key!r}")
        keys.add(signature.key)
        if signature.graph not in graphs or not _positions_exist(signature):
            raise ModelError(f"signature {signature.key!r} refers to what the module does not have")


def _positions_exist(signature: Signature) -> bool:
    graph = signature.graph
    sides = (signature.inputs, graph.inputs), (signature.outputs, graph.outputs)
    return all(0 <= i < len(tensors) for positions, tensors in sides for i in positions.values())
