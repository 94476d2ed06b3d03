"""Checked access to a custom operator's options, where a file may put anything under any name."""

import math
from numbers import Real

from interp.ops.node import Node

INT32_MAX = 2**31 - 1


def real_option(node: Node, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    if name not in node.options:
        raise node.error(f"the option {name} is missing")
    value = node.options[name]
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        raise node.error(f"option {name}: expected a number from {low} to {high}, found {value!r}")
    return float(value)


def integer_option(node: Node, name: str, low: int = 0, high: int = INT32_MAX) -> int:
    """A fraction is cut off, as FlexBuffer readers do."""
    return int(real_option(node, name, low, high))


def nonzero_option(node: Node, name: str) -> float:
    value = real_option(node, name)
    if value == 0:
        raise node.error(f"option {name}: expected a number other than zero")
    return value
