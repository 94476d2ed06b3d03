"""A `torch.export` archive to a foreign graph.

PyTorch's own loader unpickles and evaluates parts of the file. This one reads only the graph's JSON
and the tensors' bytes, so it runs nothing from the file, and does not need PyTorch.
"""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cker.strided import View
from interp.errors import ModelError, UnsupportedError
from interp.formats.archive import read_zip
from interp.ir import Array, DType, Graph, Module, Operation, Tensor
from interp.ir.dtypes import dtype_named
from interp.ir.foreign import ASSIGNMENT, UNTYPED, Symbols, foreign_module
from interp.limits import Allowance

type Json = Mapping[str, Any]

_SCHEMA_VERSION = 8
_DTYPES = {
    **dict(enumerate(("uint8", "int8", "int16", "int32", "int64"), 1)),
    6: "float16",
    7: "float32",
    8: "float64",
    12: "bool",
    13: "bfloat16",
}
_NAME_KEYS = {
    "parameter": "parameter_name",
    "buffer": "buffer_name",
    "tensor_constant": "tensor_constant_name",
}
_ON_SIZES = re.compile(r"^(_operator|torch)\.")  # arithmetic that has twins among ATen's operators
_OPERAND_FORMS = ("as_tensor", "as_none", "as_sym_int", "as_sym_bool", "as_sym_float")
# Where and how a tensor is kept has no bearing on its values.
_STORAGE_ARGUMENTS = ("device", "layout", "pin_memory", "memory_format", "non_blocking", "copy")


def read_pt2(content: bytes) -> Module:
    allowance = Allowance(len(content))
    files = {name.partition("/")[2]: data for name, data in read_zip(content, allowance).items()}
    if "models/model.json" not in files:
        raise ModelError("not an exported program: write it with torch.export.save")
    try:
        return _Reader(files, allowance).module()
    except ModelError:
        raise
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelError(f"not a valid exported program: {error!r}") from None


class _Reader:
    def __init__(self, files: Mapping[str, bytes], allowance: Allowance) -> None:
        program = json.loads(files["models/model.json"])
        if (version := program["schema_version"]["major"]) != _SCHEMA_VERSION:
            raise UnsupportedError(f"its schema is version {version!r}, not {_SCHEMA_VERSION}")
        self._files = files
        self._allowance = allowance
        self._graph = program["graph_module"]["graph"]
        self._signature = program["graph_module"]["signature"]
        self._symbols = Symbols()
        self._tensors: dict[str, Tensor] = {}
        self._stored: dict[str, Tensor] = {}  # by their names in the module

    def module(self) -> Module:
        inputs = list(self._inputs())
        nodes = [self._node(node) for node in self._graph["nodes"]]
        outputs = []
        for role, spec in map(_only_item, self._signature["output_specs"]):
            if role == "buffer_mutation":
                buffer, value = (
                    self._stored[spec["buffer_name"]],
                    self._tensors[spec["arg"]["name"]],
                )
                buffer.is_variable = True
                nodes.append(Operation(ASSIGNMENT, [value], [buffer]))
            elif role != "user_output":
                raise UnsupportedError(f"an output that is a {role!r} is not supported")
            elif isinstance(output := self._value(spec["arg"]), Tensor):
                outputs.append(output)
        names = [f"output_{position}" for position in range(len(outputs))]
        return foreign_module(Graph("main", inputs, outputs, nodes), names)

    def _inputs(self) -> Iterator[Tensor]:
        """Define the weights, and yield the user's inputs."""
        configs = {
            name: (folder, config)
            for folder in ("weights", "constants")
            for name, config in json.loads(
                self._files[f"data/{folder}/model_{folder}_config.json"]
            )["config"].items()
        }
        for role, spec in map(_only_item, self._signature["input_specs"]):
            if role in _NAME_KEYS:
                name = spec[_NAME_KEYS[role]]
                tensor = Tensor.constant(name, self._array(name, *configs[name]))
                self._tensors[spec["arg"]["name"]] = self._stored[name] = tensor
            elif role == "user_input" and "as_tensor" in spec["arg"]:
                yield self._define(spec["arg"]["as_tensor"]["name"])
            elif role != "constant_input":  # whose value the graph has absorbed
                raise UnsupportedError("only tensors can be inputs")

    def _array(self, name: str, folder: str, config: Json) -> Array:
        if config["use_pickle"]:
            raise UnsupportedError(f"{name!r} is pickled, and unpickling could run any code")
        meta, content = config["tensor_meta"], self._files[f"data/{folder}/{config['path_name']}"]
        dtype, shape = _dtype(meta["dtype"]), [size["as_int"] for size in meta["sizes"]]
        if 0 in shape:
            return np.zeros(shape, dtype)
        offset, *strides = (n["as_int"] for n in (meta["storage_offset"], *meta["strides"]))
        # numpy's own check overflows, and passes any view of an empty buffer.
        stored = View(tuple(shape), tuple(strides), offset)
        if min(shape, default=0) < 0 or not stored.fits(len(content) // dtype.itemsize):
            raise ValueError(f"{name!r} reaches outside its data")
        view = np.ndarray(
            shape, dtype, content, offset * dtype.itemsize, [n * dtype.itemsize for n in strides]
        )
        self._allowance.spend(0 if view.flags.c_contiguous else view.nbytes)
        return view

    def _node(self, node: Json) -> Operation:
        """Leading tensors are operands. The other arguments are options, under their own names."""
        parts = _ON_SIZES.sub("aten.", node["target"].removeprefix("torch.ops.")).split(".")
        given = [each for each in node["inputs"] if each["name"] not in _STORAGE_ARGUMENTS]
        leading = list(itertools.takewhile(_is_operand, given))
        inputs = [self._value(each["arg"]) for each in leading]
        if not all(isinstance(each, Tensor | None) for each in inputs):
            raise TypeError(f"an operand of {node['target']} is no tensor")
        options = {each["name"]: self._value(each["arg"]) for each in given[len(leading) :]}
        outputs = [self._define(name) for each in node["outputs"] for name in _names(each)]
        return Operation("::".join(parts[:2]), inputs, outputs, options)

    def _define(self, name: str) -> Tensor:
        meta = self._graph["tensor_values"].get(name)
        tensor = Tensor(name, UNTYPED, ())  # a size, or arithmetic on sizes
        if meta:
            sizes = [
                n["as_int"] if "as_int" in n else n["as_expr"]["expr_str"] for n in meta["sizes"]
            ]
            tensor = self._symbols.tensor(name, _dtype(meta["dtype"]), sizes)
        self._tensors[name] = tensor
        return tensor

    def _value(self, argument: Any) -> Any:
        if isinstance(argument, list):
            return tuple(map(self._value, argument))
        if not isinstance(argument, dict):
            return argument
        (form, value), *_ = argument.items()
        if form in ("name", "as_name"):
            return self._tensors.get(value)  # a subgraph's name is no tensor's
        if form == "as_scalar_type":
            return _dtype(value)
        if form in ("as_float", "as_floats"):  # JSON has strings for the infinities
            return float(value) if form == "as_float" else tuple(map(float, value))
        return None if form == "as_none" else self._value(value)


def _is_operand(argument: Json) -> bool:
    is_positional = argument["kind"] == 1
    form, value = _only_item(argument["arg"])
    return (
        is_positional
        and form in _OPERAND_FORMS
        and (form in _OPERAND_FORMS[:2] or "as_name" in value)
    )


def _names(output: Json) -> list[str]:
    _, value = _only_item(output)
    items = value if isinstance(value, list) else [value]
    return [_only_item(item)[1] if isinstance(item, dict) else "" for item in items]


def _only_item(union: Json) -> tuple[str, Any]:
    [item] = union.items()
    return item


def _dtype(code: int) -> DType:
    if code not in _DTYPES:
        raise UnsupportedError(f"PyTorch's scalar type {code!r} is not supported")
    return dtype_named(_DTYPES[code])
