"""A module to a TFLite or Circle flatbuffer."""

from interp.errors import ModelError, UnsupportedError
from interp.formats import flatbuffer, flexbuffer, options
from interp.formats.archive import append_zip
from interp.formats.constants import encode_constant
from interp.formats.dialect import Dialect, circle, tflite
from interp.formats.dtypes import encode_type
from interp.formats.flatbuffer import BYTE_VECTOR_ALIGNMENT, Record
from interp.formats.places import located
from interp.formats.quantization import encode_quantization
from interp.formats.sparsity import dense_levels
from interp.ir import Graph, Module, Operation, Signature, Tensor
from interp.ir.graph import CUSTOM_PREFIX

MAX_INLINE_BYTES = 2**31 - 2**28
"""A flatbuffer cannot pass 2 GiB, so more data than this is stored after it."""

_SCHEMA_VERSION = 3
_LARGEST_OLD_CODE = 127
_OLDEST_VERSIONS = {"BROADCAST_TO": 2}  # LiteRT knows every other operator from version 1


def write_tflite(module: Module) -> bytes:
    return _Writer(module, tflite()).content()


def write_circle(module: Module) -> bytes:
    return _Writer(module, circle()).content()


class _Writer:
    def __init__(self, module: Module, dialect: Dialect) -> None:
        self._module = module
        self._dialect = dialect
        self._graph_numbers = {graph: number for number, graph in enumerate(module.graphs)}
        self._tensor_numbers: dict[Graph, dict[Tensor, int]] = {}
        self._buffers = {b"": 0}
        self._codes: dict[tuple[str, str | None, int], int] = {}

    def content(self) -> bytes:
        module = self._module
        model: Record = {"version": _SCHEMA_VERSION, "description": module.description}
        model["subgraphs"] = [self._graph(graph) for graph in module.graphs]
        model["operator_codes"] = [self._operator_code(*code) for code in self._codes]
        model["signature_defs"] = [self._signature(signature) for signature in module.signatures]
        model["metadata"] = [
            {"name": name, "buffer": self._buffer(data)} for name, data in module.metadata.items()
        ]
        data_bytes = sum(map(len, self._buffers))
        if data_bytes > MAX_INLINE_BYTES:
            content = self._with_data_after(model)
        else:
            model["buffers"] = [{"data": data or None} for data in self._buffers]
            content = flatbuffer.encode(model, self._dialect, data_bytes + data_bytes // 16 + 1024)
        return append_zip(content, module.attachments) if module.attachments else content

    def _with_data_after(self, model: Record) -> bytes:
        # Offsets have a fixed width, so a trial with placeholders tells where the data will start.
        model["buffers"] = [{"offset": 1, "size": len(data)} for data in self._buffers]
        end = len(flatbuffer.encode(model, self._dialect))
        pieces = []
        for record, data in list(zip(model["buffers"], self._buffers))[1:]:
            padding = bytes(-end % BYTE_VECTOR_ALIGNMENT)
            record["offset"] = end + len(padding)
            end += len(padding) + len(data)
            pieces += [padding, data]
        return b"".join([flatbuffer.encode(model, self._dialect), *pieces])

    def _buffer(self, data: bytes) -> int:
        return self._buffers.setdefault(data, len(self._buffers))

    def _graph(self, graph: Graph) -> Record:
        tensors = graph.tensors()
        numbers = self._tensor_numbers[graph] = {tensor: i for i, tensor in enumerate(tensors)}

        def add_tensor(tensor: Tensor) -> int:
            tensors.append(tensor)
            return len(tensors) - 1

        records = []
        for tensor in tensors:  # which grows by the tensors that hold blockwise scales
            try:
                records.append(self._tensor(tensor))
                records[-1]["quantization"] = encode_quantization(tensor, add_tensor)
            except ModelError as error:
                raise located(error, f"tensor {tensor.name!r}") from None
        for operation in graph.operations:
            for tensor in operation.operands if operation.kind == "DENSIFY" else ():
                records[numbers[tensor]]["sparsity"] = dense_levels(tensor.shape)
        return {
            "name": graph.name,
            "tensors": records,
            "inputs": [numbers[tensor] for tensor in graph.inputs],
            "outputs": [numbers[tensor] for tensor in graph.outputs],
            "operators": [self._operator(operation, numbers) for operation in graph.operations],
        }

    def _tensor(self, tensor: Tensor) -> Record:
        type_name = encode_type(tensor.dtype, tensor.bits)
        if type_name not in self._dialect.enums["TensorType"].values():
            raise UnsupportedError(f"{self._dialect.name} has no type {type_name}")
        data = b"" if tensor.data is None else encode_constant(tensor.data, tensor.bits)
        return {
            "name": tensor.name,
            "type": type_name,
            "shape": tensor.shape,
            "shape_signature": tensor.shape_signature if tensor.dynamic_axes else None,
            "has_rank": True,
            "buffer": self._buffer(data),
            "is_variable": tensor.is_variable,
        }

    def _operator(self, operation: Operation, numbers: dict[Tensor, int]) -> Record:
        custom_name, option_fields = self._options(operation)
        kind = operation.kind if custom_name is None else "CUSTOM"
        code = kind, custom_name, max(operation.version, _OLDEST_VERSIONS.get(kind, 1))
        return {
            "opcode_index": self._codes.setdefault(code, len(self._codes)),
            "inputs": [-1 if tensor is None else numbers[tensor] for tensor in operation.inputs],
            "outputs": [numbers[tensor] for tensor in operation.outputs],
            "intermediates": [numbers[tensor] for tensor in operation.intermediates] or None,
            **option_fields,
        }

    def _options(self, operation: Operation) -> tuple[str | None, Record]:
        """The custom name to write it under, if any, and the fields that hold its options."""
        if operation.kind.startswith(CUSTOM_PREFIX):
            data = operation.custom_data
            if operation.options and not data:
                data = flexbuffer.encode_map(operation.options)
            return operation.kind.removeprefix(CUSTOM_PREFIX), {"custom_options": data or None}
        fields = options.encode_builtin(operation, self._dialect, self._graph_numbers)
        if fields is not None:
            return None, fields
        data = options.encode_own(operation.options, self._graph_numbers)
        return options.OWN_PREFIX + operation.kind, {"custom_options": data}

    def _operator_code(self, kind: str, custom_name: str | None, version: int) -> Record:
        number = self._dialect.operator_codes[kind]
        return {
            "builtin_code": number,
            "deprecated_builtin_code": min(number, _LARGEST_OLD_CODE),
            "custom_code": custom_name,
            "version": version,
        }

    def _signature(self, signature: Signature) -> Record:
        graph = signature.graph

        def entries(positions: dict[str, int], tensors: list[Tensor]) -> list[Record]:
            return [
                {"name": name, "tensor_index": self._tensor_numbers[graph][tensors[position]]}
                for name, position in positions.items()
            ]

        return {
            "signature_key": signature.key,
            "subgraph_index": self._graph_numbers[graph],
            "inputs": entries(signature.inputs, graph.inputs),
            "outputs": entries(signature.outputs, graph.outputs),
        }
