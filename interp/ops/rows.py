"""What the operators that work on each row along the last axis share."""

from dataclasses import dataclass, field

import numpy as np

from cker.rows import RowFunction
from interp.ir import Array, Tensor
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan


@dataclass(frozen=True, eq=False)
class MapRows(Plan):
    function: RowFunction
    table: Array = field(default_factory=lambda: np.zeros(0, np.int32))

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size:
            outputs[0][...] = self.function.apply(inputs[0], self.table.take)


def input_rows(node: Node) -> Tensor:
    x = node.input("input")
    if not x.rank:
        raise node.mismatch(x, "rank 1 or more", "a scalar")
    return x


def expect_output_grid(node: Node, scale: float, zero_point: int) -> None:
    """For a kernel whose results have a fixed quantisation."""
    found = node.quantization(node.output)
    if (found.scale, found.zero_point) != (scale, zero_point):
        expected = f"scale {scale} and zero point {zero_point}"
        raise node.mismatch(node.output, expected, f"{found.scale} and {found.zero_point}")
