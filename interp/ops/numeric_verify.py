"""The operator that the converter's quantisation debugger puts after each quantised tensor."""

import numpy as np

from cker.affine import dequantize
from cker.types import DataError
from interp.ir import Array
from interp.ops.custom_options import real_option
from interp.ops.elementwise import affine
from interp.ops.node import Node
from interp.ops.plan import Computed
from interp.ops.registry import operator

_LEAST_TOLERANCE = 0.1  # a smaller one turns the check off


# Nothing reads its output, so only being stateful keeps it in the graph.
@operator(
    "CUSTOM:NumericVerify",
    inputs=("quantized", "reference"),
    options={"tolerance": 0.0, "log_if_failed": False},
    types=("int8", "uint8", "int16"),
    stateful=True,
)
def prepare_numeric_verify(node: Node) -> Computed:
    source, reference = affine(node, node.input("quantized")), node.input("reference")
    node.expect_dtype(reference, np.float32)
    node.expect_shape(reference, node.input("quantized").shape)
    steps = real_option(node, "tolerance")
    is_checked = node.options["log_if_failed"] and steps >= _LEAST_TOLERANCE
    limit = steps * source.scale if is_checked else np.inf

    def differences(quantized: Array, expected: Array) -> Array:
        errors: Array = dequantize(quantized, source=source) - expected
        if (np.abs(errors) > limit).any():
            raise DataError(f"an error of {np.abs(errors).max()} is above the tolerance of {limit}")
        return errors

    return Computed((reference.type,), differences)
