"""An ONNX file to a foreign graph, whose nodes are as the file has them, with defaults filled."""

import contextlib
import functools
from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import AttributeProto, defs, helper, numpy_helper

from interp.errors import ModelError, UnsupportedError
from interp.formats.archive import require_inside
from interp.ir import Array, DType, Graph, Module, Operation, Tensor
from interp.ir.foreign import UNTYPED, Symbols, foreign_module
from interp.limits import current_limits

# An operator's meaning may change in any later opset.
OPSETS = range(9, 30)

_DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "bool"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")
_DEEPEST_FUNCTIONS = 8
_CONSTANT_TYPES = {"float": np.float32, "floats": np.float32, "int": np.int64, "ints": np.int64}


def read_onnx(content: bytes, path: Path | None, kept: Collection[str]) -> Module:
    """`path` locates external weights. A function is expanded unless its kind is among `kept`."""
    try:
        model = onnx.load_model_from_string(content)
        if not model.graph.output:
            raise ModelError("not an ONNX model: it has no outputs")
        model = _expand_functions(model, kept)
        graph = _Reader(model, path).graph(model.graph, {})
    except ModelError:
        raise
    except (
        DecodeError,
        LookupError,
        ValueError,
        TypeError,
        RuntimeError,
        onnx.checker.ValidationError,
    ) as error:
        raise ModelError(f"not a valid ONNX model: {error}") from None
    return foreign_module(graph, [output.name for output in model.graph.output])


def _opset(model: onnx.ModelProto) -> int:
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    return max(versions, default=OPSETS[0])


def _kind(node: onnx.NodeProto) -> str:
    return f"{'onnx' if node.domain in ('', 'ai.onnx') else node.domain}::{node.op_type}"


def _schema(node: onnx.NodeProto, opset: int) -> defs.OpSchema | None:
    with contextlib.suppress(defs.SchemaError):
        return defs.get_schema(node.op_type, opset, "" if node.domain == "ai.onnx" else node.domain)
    return None


def _all_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        yield from (inner for attribute in node.attribute for inner in _all_nodes(attribute.g.node))


def _check_inlined_size(model: onnx.ModelProto) -> None:
    """Functions that each call the next twice make a small file endless."""
    bodies = {(each.domain, each.name, each.overload): each.node for each in model.functions}

    @functools.cache
    def size_of_call(*function: str) -> int:
        return size(bodies[function]) if function in bodies else 0

    def size(nodes: Iterable[onnx.NodeProto]) -> int:
        return sum(1 + size_of_call(n.domain, n.op_type, n.overload) for n in _all_nodes(nodes))

    try:
        current_limits().check("operations", size(model.graph.node), "its functions' nodes")
    except RecursionError:
        raise ModelError("its functions are recursive") from None


def _expand_functions(model: onnx.ModelProto, kept: Collection[str]) -> onnx.ModelProto:
    if model.functions:
        _check_inlined_size(model)
        model = onnx.inliner.inline_local_functions(model, convert_version=True)
    expanded: set[tuple[str, str]] = set()
    for _ in range(_DEEPEST_FUNCTIONS):
        nodes = (node for node in _all_nodes(model.graph.node) if _kind(node) not in kept)
        schemas = filter(None, (_schema(node, _opset(model)) for node in nodes))
        wanted = {
            (schema.domain, schema.name)
            for schema in schemas
            if schema.has_function or schema.has_context_dependent_function
        }
        if wanted <= expanded:
            break
        expanded |= wanted
        # A body may depend on its operands' types. One that cannot be made is reported by name.
        with contextlib.suppress(RuntimeError, onnx.shape_inference.InferenceError):
            typed = onnx.shape_inference.infer_shapes(model)
            model = onnx.inliner.inline_selected_functions(typed, sorted(wanted), False, True)
    return model


class _Reader:
    def __init__(self, model: onnx.ModelProto, path: Path | None) -> None:
        self._opset = _opset(model)
        self._path = path
        self._symbols = Symbols()
        if self._opset > OPSETS[-1]:
            raise UnsupportedError(f"opset {self._opset} is newer than {OPSETS[-1]}")

    def graph(self, graph: onnx.GraphProto, outer: MutableMapping[str, Tensor]) -> Graph:
        if graph.sparse_initializer:
            raise UnsupportedError("sparse initialisers are not supported")
        scope = ChainMap[str, Tensor]({}, outer)
        own = scope.maps[0]
        own.update({t.name: Tensor.constant(t.name, self._array(t)) for t in graph.initializer})
        declare = _untyped if isinstance(outer, ChainMap) else self._input
        inputs = [declare(each) for each in graph.input if each.name not in own]
        own.update({tensor.name: tensor for tensor in inputs})
        operations = []
        for node in graph.node:
            operation = self._node(node, scope)
            own.update({tensor.name: tensor for tensor in operation.outputs})
            if not (operation.outputs and operation.outputs[0].is_constant):
                operations.append(operation)
        outputs = [_named(each.name, scope) for each in graph.output]
        return Graph(graph.name, inputs, outputs, operations)

    def _input(self, value: onnx.ValueInfoProto) -> Tensor:
        declared = value.type.tensor_type
        if not declared.HasField("shape"):
            raise UnsupportedError(f"input {value.name!r} is not a tensor of known rank")
        sizes = [
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param
            for dim in declared.shape.dim
        ]
        return self._symbols.tensor(value.name, _dtype(declared.elem_type), sizes)

    def _node(self, node: onnx.NodeProto, scope: MutableMapping[str, Tensor]) -> Operation:
        inputs = [_named(name, scope) if name else None for name in node.input]
        outputs = [Tensor(name, UNTYPED, ()) for name in node.output]
        operation = Operation(_kind(node), inputs, outputs)
        schema = _schema(node, self._opset)
        oldest = _schema(node, OPSETS[0])
        if schema is None or (oldest and schema.since_version < oldest.since_version):
            operation.kind += f" of opset {self._opset}" * operation.kind.startswith("onnx::")
            return operation
        _check(node, schema)
        defaults = (each.default_value for each in schema.attributes.values())
        attributes = [each for each in (*defaults, *node.attribute) if each.name]
        operation.options = {each.name: self._attribute(each, scope) for each in attributes}
        operation.version = schema.since_version
        if node.op_type == "Constant":
            operation.outputs = [_constant(node.output[0], operation.options)]
        return operation

    def _attribute(self, attribute: AttributeProto, scope: MutableMapping[str, Tensor]) -> Any:
        if attribute.type == AttributeProto.GRAPH:
            return self.graph(attribute.g, scope)
        if attribute.type == AttributeProto.TENSOR:
            return Tensor.constant(attribute.name, self._array(attribute.t))
        if attribute.name in _TYPE_ATTRIBUTES:
            return _dtype(attribute.i) if attribute.i else None
        value = helper.get_attribute_value(attribute)
        return tuple(map(_text, value)) if isinstance(value, list) else _text(value)

    def _array(self, tensor: onnx.TensorProto) -> Array:
        dtype = _dtype(tensor.data_type)
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            return np.asarray(numpy_helper.to_array(tensor))
        place = {entry.key: entry.value for entry in tensor.external_data}
        file, count = self._weights_file(place.get("location", "")), np.prod(tensor.dims, dtype=int)
        offset = int(place.get("offset", 0))
        if not 0 <= offset <= offset + int(count) * dtype.itemsize <= file.stat().st_size:
            raise ModelError(f"{file.name!r} is too short to hold {tensor.name!r}")
        return np.fromfile(file, dtype, count, offset=offset).reshape(tensor.dims)

    def _weights_file(self, location: str) -> Path:
        if self._path is None:
            raise ModelError("its weights are in another file, so it must be loaded by its path")
        require_inside(location)
        file = (self._path.parent / location).resolve()
        # A download cache links both the model and its weights into one other folder.
        if not (
            file.is_relative_to(self._path.parent.resolve())
            or file.parent == self._path.resolve().parent
        ):
            raise ModelError(f"the path {location!r} leads out of its folder")
        if not file.is_file():
            raise ModelError(f"its weights' file {location!r} is missing")
        return file


def _check(node: onnx.NodeProto, schema: defs.OpSchema) -> None:
    """What conversions take for granted."""
    optional = defs.OpSchema.FormalParameterOption.Optional
    formal = [*schema.inputs, *schema.inputs[-1:] * len(node.input)]
    if not schema.min_input <= len(node.input) <= schema.max_input or any(
        not name and each.option != optional for name, each in zip(node.input, formal)
    ):
        raise ModelError(f"{node.op_type} cannot take the inputs {list(node.input)}")
    if len(node.output) < schema.min_output:
        raise ModelError(f"{node.op_type} needs at least {schema.min_output} output(s)")
    given = {attribute.name: attribute.type for attribute in node.attribute}
    for name, wanted in schema.attributes.items():
        if given[name] != wanted.type.value if name in given else wanted.required:
            raise ModelError(f"{node.op_type} needs {name!r} to be of the type {wanted.type.name}")


def _constant(name: str, options: Mapping[str, Any]) -> Tensor:
    [(form, value)] = options.items()
    if isinstance(value, Tensor):
        value.name = name
        return value
    if form.removeprefix("value_") not in _CONSTANT_TYPES:
        raise UnsupportedError(f"a Constant with a {form!r} is not supported")
    return Tensor.constant(name, np.array(value, _CONSTANT_TYPES[form.removeprefix("value_")]))


def _dtype(code: int) -> DType:
    dtype: DType = helper.tensor_dtype_to_np_dtype(code) if code else UNTYPED
    if dtype.name not in _DTYPES:
        raise UnsupportedError(f"the type {onnx.TensorProto.DataType.Name(code)} is not supported")
    return dtype


def _untyped(value: onnx.ValueInfoProto) -> Tensor:
    return Tensor(value.name, UNTYPED, ())


def _named(name: str, scope: Mapping[str, Tensor]) -> Tensor:
    if name not in scope:
        raise ModelError(f"{name!r} is read before anything gives it a value")
    return scope[name]


def _text(value: Any) -> Any:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
