"""SWISH, which no file format has: the passes recover it from a MUL and a LOGISTIC."""

import math

import numpy as np

from cker import activations
from interp.ops.elementwise import mapped
from interp.ops.node import Node
from interp.ops.plan import Plan
from interp.ops.registry import operator


@operator("SWISH", inputs=("input",), types=(np.float32,), options={"beta": 1.0})
def prepare_swish(node: Node) -> Plan:
    beta = node.options["beta"]
    if not (isinstance(beta, int | float) and math.isfinite(beta)):
        raise node.error(f"expected a finite beta, found {beta!r}")
    return mapped(node, activations.swish, beta=float(np.float32(beta)))
