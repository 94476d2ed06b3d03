"""Let the passes see the shapes of a model whose placeholders are too small to plan with."""

import contextlib
from collections.abc import Iterator, Sequence

from interp.ir import Graph
from interp.ops.checking import infer_shapes

_ROOMY_SIZE = 256
_ROOMY_VOLUME_SIZE = 32  # 256 on each of three axes would pass the memory limit


@contextlib.contextmanager
def roomy_placeholders(graphs: Sequence[Graph]) -> Iterator[None]:
    """Within this, a dynamic height, width or length has a size that a window or a pad fits in.

    Converters store 1, at which the check has to leave most shapes unknown.
    """
    cramped = [graph for graph in graphs if _is_cramped(graph)]
    stored = {tensor: tensor.shape for graph in cramped for tensor in graph.tensors()}
    for graph in cramped:
        is_volume = any(len(x.dynamic_axes - {0}) > 2 and x.rank > 4 for x in graph.inputs)
        roomy = _ROOMY_VOLUME_SIZE if is_volume else _ROOMY_SIZE
        for x in graph.inputs:
            sizes = enumerate(x.shape)
            x.shape = tuple(roomy if i and i in x.dynamic_axes else n for i, n in sizes)
        infer_shapes(graph)
    try:
        yield
    finally:
        for tensor, shape in stored.items():
            if tensor.rank == len(shape) and not tensor.is_constant:
                tensor.shape = shape
        for graph in cramped:
            infer_shapes(graph)


def _is_cramped(graph: Graph) -> bool:
    has_dynamic_extent = any(x.dynamic_axes - {0} for x in graph.inputs)
    return has_dynamic_extent and not all(tensor.shape_is_known for tensor in graph.tensors())
