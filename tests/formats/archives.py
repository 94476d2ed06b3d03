"""A small `.pt2` archive that needs no PyTorch to make."""

import json

import numpy as np

from interp.formats.archive import append_zip

WEIGHTS = np.arange(5, dtype=np.float32)


def _tensor(name):
    return {"as_tensor": {"name": name}}


def _meta(size=5, stride=1, offset=0):
    sizes, strides = [{"as_int": size}], [{"as_int": stride}]
    return {"dtype": 7, "sizes": sizes, "strides": strides, "storage_offset": {"as_int": offset}}


def _node(name, output, *arguments):
    inputs = [{"name": key, "arg": value, "kind": 1} for key, value in arguments]
    return {"target": f"torch.ops.aten.{name}", "inputs": inputs, "outputs": [_tensor(output)]}


def program():
    """softmax(x * w)"""
    nodes = [
        _node("mul.Tensor", "t", ("self", _tensor("x")), ("other", _tensor("w"))),
        _node("softmax.int", "y", ("self", _tensor("t")), ("dim", {"as_int": 0})),
    ]
    signature = {
        "input_specs": [
            {"parameter": {"arg": {"name": "w"}, "parameter_name": "w"}},
            {"user_input": {"arg": _tensor("x")}},
        ],
        "output_specs": [{"user_output": {"arg": _tensor("y")}}],
    }
    graph = {"nodes": nodes, "tensor_values": {name: _meta() for name in "xty"}}
    return {
        "schema_version": {"major": 8},
        "graph_module": {"graph": graph, "signature": signature},
    }


def pt2_of(text, weights=None, **view):
    """`text` is the program's JSON, and `view` says how `w` lies within the bytes `weights`."""
    config = {"w": {"path_name": "w", "use_pickle": False, "tensor_meta": _meta(**view)}}
    files = {
        "models/model.json": text,
        "data/weights/model_weights_config.json": json.dumps({"config": config}).encode(),
        "data/weights/w": WEIGHTS.tobytes() if weights is None else weights,
        "data/constants/model_constants_config.json": b'{"config": {}}',
        "archive_format": b"pt2",
    }
    return append_zip(b"", {f"archive/{name}": data for name, data in files.items()})
