"""Read and check the window of a convolution or a pool."""

from collections.abc import Sequence

from cker.window import Window
from interp.ir import Shape
from interp.ops.node import Node

WINDOW_OPTIONS = {"padding": "SAME", "stride_h": 1, "stride_w": 1}
DILATION_OPTIONS = {"dilation_h_factor": 1, "dilation_w_factor": 1}


def read_window(node: Node, cells: Shape, size: Shape) -> tuple[Window, Shape]:
    """The window that the options describe over an image of `cells`, and its positions' count."""
    axes = "dhw"[-len(cells) :]
    stride = tuple(node.options[f"stride_{axis}"] for axis in axes)
    dilation = tuple(node.options.get(f"dilation_{axis}_factor", 1) for axis in axes)
    return place_window(node, cells, size, stride, dilation, node.options["padding"])


def place_window(
    node: Node, cells: Shape, size: Shape, stride: Shape, dilation: Shape, padding: str
) -> tuple[Window, Shape]:
    """A window with `SAME` or `VALID` padding, and how many positions it takes on each axis."""
    expect_positive(node, window=size, strides=stride, dilations=dilation)
    if padding not in ("SAME", "VALID"):
        raise node.error(f"expected SAME or VALID padding, found {padding!r}")
    extent = Window(size, stride, dilation, ()).extent
    positions, leading = [], []
    for n, span, step in zip(cells, extent, stride):
        starts = n if padding == "SAME" else n - span + 1
        if n and starts <= 1 - 2 * step:
            raise node.error(f"a window that spans {extent} does not fit an image of {cells}")
        count = max(0, -(-starts // step))
        positions.append(count)
        leading.append(max(0, (count - 1) * step + span - n) // 2)
    return Window(size, stride, dilation, tuple(leading)), tuple(positions)


def expect_positive(node: Node, **sizes: Sequence[int]) -> None:
    for name, values in sizes.items():
        if min(values, default=1) < 1:
            raise node.error(f"the {name} must be positive, found {tuple(values)}")
