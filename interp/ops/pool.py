"""The pools over images."""

import math
from dataclasses import dataclass

import numpy as np

from cker.pool import Statistic, average_pool, l2_pool, max_pool
from cker.types import Clamp
from cker.window import Window
from interp.ir import TensorType
from interp.ops.activation import FUSED_ACTIVATION, activation_range
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan
from interp.ops.registry import operator
from interp.ops.windows import WINDOW_OPTIONS, read_window

POOL_OPTIONS = {**WINDOW_OPTIONS, **FUSED_ACTIVATION, "filter_height": 1, "filter_width": 1}
_STATISTICS: dict[str, Statistic] = {
    "MAX_POOL_2D": "maximum",
    "AVERAGE_POOL_2D": "mean",
    "L2_POOL_2D": "root mean square",
}
_KERNELS = {"maximum": max_pool, "mean": average_pool, "root mean square": l2_pool}


@dataclass(frozen=True, eq=False)
class Pool(Plan):
    """It works on stored values, with no rescaling. Every window covers part of the image."""

    window: Window
    statistic: Statistic
    clamp: Clamp
    cells: int
    """The most that one window covers."""

    @property
    def work(self) -> int:
        return math.prod(self.outputs[0].shape) * self.cells

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size:
            pool = _KERNELS[self.statistic]
            outputs[0][...] = pool(inputs[0], self.window, outputs[0].shape[1:3]).clip(*self.clamp)


@operator("L2_POOL_2D", inputs=("input",), options=POOL_OPTIONS, types=(np.float32,))
@operator(
    "AVERAGE_POOL_2D",
    "MAX_POOL_2D",
    inputs=("input",),
    options=POOL_OPTIONS,
    types=(np.float32, np.int8, np.uint8, np.int16),
)
def prepare_pool(node: Node) -> Pool:
    x = node.input("input")
    batch, height, width, channels = node.expect_rank(x, 4)
    node.expect_dtype(node.output, x.dtype)
    extent = node.options["filter_height"], node.options["filter_width"]
    window, size = read_window(node, (height, width), extent)
    output = TensorType((batch, *size, channels), x.dtype)
    cells = math.prod(map(min, extent, (height, width)))
    return Pool((output,), window, _STATISTICS[node.kind], activation_range(node), cells)
