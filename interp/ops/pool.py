"""The pools over images."""

import math
from dataclasses import dataclass

import numpy as np

from cker.pool import average_pool, l2_pool, max_pool
from cker.types import Clamp
from cker.window import Window
from interp.ir import TensorType
from interp.ops.activation import FUSED_ACTIVATION, activation_range
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Plan
from interp.ops.registry import operator
from interp.ops.windows import WINDOW_OPTIONS, read_window

POOL_OPTIONS = {**WINDOW_OPTIONS, **FUSED_ACTIVATION, "filter_height": 1, "filter_width": 1}


@dataclass(frozen=True, eq=False)
class Pool(Plan):
    """It works on stored values, with no rescaling. Every window covers part of the image."""

    window: Window
    averages: bool
    clamp: Clamp
    cells: int
    """The most that one window covers."""

    @property
    def work(self) -> int:
        return math.prod(self.outputs[0].shape) * self.cells

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size:
            pool = average_pool if self.averages else max_pool
            outputs[0][...] = pool(inputs[0], self.window, outputs[0].shape[1:3]).clip(*self.clamp)


@operator(
    "AVERAGE_POOL_2D",
    "MAX_POOL_2D",
    inputs=("input",),
    options=POOL_OPTIONS,
    types=(np.float32, np.int8, np.uint8, np.int16),
)
def prepare_pool(node: Node) -> Pool:
    output, window = _pooling(node)
    cells = math.prod(map(min, window.size, node.input("input").shape[1:3]))
    return Pool((output,), window, node.kind == "AVERAGE_POOL_2D", activation_range(node), cells)


@operator("L2_POOL_2D", inputs=("input",), options=POOL_OPTIONS, types=(np.float32,))
def prepare_l2_pool(node: Node) -> Computed:
    (output, window), clamp = _pooling(node), activation_range(node)
    return Computed((output,), lambda x: l2_pool(x, window, output.shape[1:3]).clip(*clamp))


def _pooling(node: Node) -> tuple[TensorType, Window]:
    x = node.input("input")
    batch, height, width, channels = node.expect_rank(x, 4)
    node.expect_dtype(node.output, x.dtype)
    extent = node.options["filter_height"], node.options["filter_width"]
    window, size = read_window(node, (height, width), extent)
    return TensorType((batch, *size, channels), x.dtype), window
