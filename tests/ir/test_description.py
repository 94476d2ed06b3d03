import json

import numpy as np

from interp.ir.description import describe_operation, jsonable
from tests.ir.samples import everything


def test_every_operation_is_strict_json():
    described = [describe_operation(operation) for operation in everything().main.operations]
    assert json.loads(json.dumps(described, allow_nan=False)) == described


def test_operands_have_roles_and_quantisation():
    operation = everything().main.operations[0]
    _, weights, bias = describe_operation(operation, ["input", "weights", "bias"])["inputs"]
    assert (weights["role"], weights["bits"], weights["constant"], bias) == (
        "weights",
        4,
        True,
        None,
    )
    assert weights["quantization"] == {"axis": 1, "scales": [0.5, 2], "zero_points": [0, 0]}


def test_values_that_json_lacks():
    values = np.float32([np.nan, np.inf, -np.inf]), 1j, b"a\xff"
    assert jsonable(values) == [["NaN", "Infinity", "-Infinity"], [0, 1], "a\\xff"]
