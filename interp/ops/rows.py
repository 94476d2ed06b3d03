"""Checks for the operators that work on each row along the last axis."""

from interp.ir import Tensor
from interp.ops.node import Node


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
