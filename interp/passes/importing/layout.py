"""Move NCHW to NHWC through a whole graph.

Conversions put a TRANSPOSE on each side of every operator that needs its channels last. The
general layout passes then carry those through the operators in between, until they meet and cancel.
"""

from interp.ir import Graph, Module, Operation, Tensor
from interp.ops.checking import check_module
from interp.passes.importing.value import as_value
from interp.passes.manager import Pass, run_passes
from interp.passes.matching import Match, rule
from interp.passes.rules.permutations import arranged
from interp.passes.stages import PASSES

TO_CHANNELS_LAST = (0, 2, 3, 1)
_TO_CHANNELS_FIRST = (0, 3, 1, 2)


@rule("y = SHAPE(TRANSPOSE(x, order: const), out_type=*)", shared=True, needs_shapes=False)
def shape_before_transpose(m: Match) -> Tensor:
    """Asking for a size must not keep a TRANSPOSE alive."""
    return m.op("GATHER", m.rebuild(m.y, m.x), m.order)


_LAYOUT = (
    PASSES["constants"],
    PASSES["prune"],
    PASSES["layout"],
    Pass("shapes", [shape_before_transpose]),
)


def move_channels_last(module: Module, at_ports: bool = False) -> None:
    if at_ports:
        _transpose_ports(module.main)
        check_module(module)
    run_passes(module, _LAYOUT)


def _transpose_ports(graph: Graph) -> None:
    """Every input and output of rank 4 becomes NHWC."""
    for position, tensor in enumerate(graph.inputs):
        if tensor.rank == 4:
            graph.inputs[position] = port = _channels_last(tensor)
            graph.operations.insert(0, _transposition(port, _TO_CHANNELS_FIRST, tensor))
    for position, tensor in enumerate(graph.outputs):
        if tensor.rank == 4:
            graph.outputs[position] = port = _channels_last(tensor)
            graph.operations.append(_transposition(tensor, TO_CHANNELS_LAST, port))


def _channels_last(tensor: Tensor) -> Tensor:
    shape = arranged(tensor.shape, TO_CHANNELS_LAST)
    dynamic_axes = frozenset(map(TO_CHANNELS_LAST.index, tensor.dynamic_axes))
    return Tensor(tensor.name, tensor.dtype, shape, dynamic_axes=dynamic_axes)


def _transposition(source: Tensor, order: tuple[int, ...], result: Tensor) -> Operation:
    return Operation("TRANSPOSE", [source, as_value(order).tensor], [result])
