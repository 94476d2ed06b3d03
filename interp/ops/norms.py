"""L2_NORMALIZATION and LOCAL_RESPONSE_NORMALIZATION."""

from functools import partial

import numpy as np

from cker import norms
from interp.ops.activation import FUSED_ACTIVATION
from interp.ops.node import Node
from interp.ops.plan import MOST_TRACED_TURNS, Computed, Plan, Traced
from interp.ops.registry import operator
from interp.ops.rows import MapRows, expect_output_grid, input_rows

_RESPONSE_OPTIONS = {"radius": 0, "bias": 0.0, "alpha": 0.0, "beta": 0.0}


@operator(
    "L2_NORMALIZATION",
    inputs=("input",),
    options=FUSED_ACTIVATION,
    types=(np.float32, np.int8, np.uint8),
)
def l2_normalization(node: Node) -> Plan:
    x, activation = input_rows(node), node.options["fused_activation_function"]
    if activation != "NONE":
        raise node.unsupported(f"the fused activation {activation!r} is not supported")
    if x.dtype == np.float32:
        return MapRows((x.type,), norms.L2Normalize())
    expect_output_grid(node, 1 / 128, np.iinfo(x.dtype).min + 128)
    return MapRows((x.type,), norms.ByteL2Normalize(node.quantization(x).zero_point))


@operator(
    "LOCAL_RESPONSE_NORMALIZATION",
    inputs=("input",),
    options=_RESPONSE_OPTIONS,
    types=(np.float32,),
)
def local_response_normalization(node: Node) -> Computed:
    x, options = input_rows(node), {name: node.options[name] for name in _RESPONSE_OPTIONS}
    if options["radius"] < 0:
        raise node.error(f"the radius must not be negative, found {options['radius']}")
    radius = options["radius"] = min(options["radius"], x.shape[-1])
    kind = Traced if 2 * radius < MOST_TRACED_TURNS else Computed
    return kind((x.type,), partial(norms.local_response, **options))
