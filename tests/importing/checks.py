"""What the tests of both importers share."""

from collections import Counter

import numpy as np
import onnx
from ai_edge_litert.interpreter import OpResolverType
from onnx import numpy_helper

from interp.formats import read_model
from interp.tools.convert import relative_error
from tests.conformance.harness import run_litert


def onnx_model(text, opset=17, **weights):
    """The bytes of a graph in ONNX's text syntax."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()
    )
    return model.SerializeToString()


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def kinds(model):
    """How many of each operation a loaded model or a written file has."""
    module = read_model(model) if isinstance(model, bytes) else model.module
    return Counter(operation.kind for operation in module.main.operations)


def in_stock_litert(content, *inputs):
    return run_litert(content, inputs, resolver=OpResolverType.BUILTIN)[0]


def assert_close(found, expected, tolerance=1e-5):
    found = list(found.values() if isinstance(found, dict) else found)
    types = [[(x.shape, x.dtype) for x in arrays] for arrays in (found, expected)]
    assert types[0] == types[1], types
    errors = list(map(relative_error, found, expected))
    assert max(errors) <= tolerance, errors
