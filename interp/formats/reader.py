"""A TFLite or Circle flatbuffer to a module."""

import math

import numpy as np

from interp.errors import ModelError
from interp.formats import flatbuffer, flex, flexbuffer, options
from interp.formats.archive import ends_with_zip, holds_zip_member, read_zip
from interp.formats.dialect import Dialect
from interp.formats.dtypes import decode_type
from interp.formats.flatbuffer import Record, integers
from interp.formats.metadata import METADATA_KEY
from interp.formats.places import located, pick
from interp.formats.quantization import decode_quantization
from interp.formats.storage import Storage
from interp.ir import Graph, Module, Operation, Signature, Tensor
from interp.ir.graph import CUSTOM_PREFIX
from interp.ir.paging import Content
from interp.limits import MAX_ELEMENTS, MAX_RANK

_OMITTED = -1


def read_module(content: Content, dialect: Dialect) -> Module:
    return _Reader(content, dialect).module()


class _Reader:
    def __init__(self, content: Content, dialect: Dialect) -> None:
        self._content = content
        self._dialect = dialect
        self._model = flatbuffer.decode(content, dialect)
        self._storage = Storage(content, self._model["buffers"])
        self._kinds = [(self._kind(c), c["version"]) for c in self._model["operator_codes"]]
        self._variables: dict[str, Tensor] = {}
        # Made ahead, since an operator may call a graph that comes after its own.
        self._graphs = [Graph(record["name"] or "") for record in self._model["subgraphs"]]

    def module(self) -> Module:
        module = Module(self._graphs, description=self._model["description"] or "")
        place = ""
        try:
            for number, record in enumerate(self._model["subgraphs"]):
                place = f"subgraph {number}"
                self._fill_graph(self._graphs[number], record)
            for record in self._model["signature_defs"]:
                place = f"signature {record['signature_key']!r}"
                module.signatures.append(self._signature(record))
            for record in self._model["metadata"]:
                place = f"metadata {record['name']!r}"
                data = self._storage.copy(self._storage.buffer(record["buffer"]))
                module.metadata[record["name"] or ""] = data
            place = "attached files"
            if ends_with_zip(self._content):
                module.attachments = read_zip(self._content, self._storage.allowance)
            elif METADATA_KEY in module.metadata and holds_zip_member(self._content):
                raise ModelError("their zip has no end, so the file may be truncated")
        except ModelError as error:
            raise located(error, place) from None
        return module

    def _kind(self, code: Record) -> str:
        old, new = code["deprecated_builtin_code"], code["builtin_code"]
        # Old files fill only the one-byte field. Circle's own operators are negative in it.
        number = old if old < 0 else new if new < 0 else max(old, new)
        kind = self._dialect.operators.get(number, f"BUILTIN_{number}")
        return CUSTOM_PREFIX + (code["custom_code"] or "") if kind == "CUSTOM" else kind

    def _fill_graph(self, graph: Graph, record: Record) -> None:
        tensors = graph.file_tensors = self._tensors(record["tensors"])
        graph.inputs = [pick(tensors, i, "tensor") for i in integers(record["inputs"])]
        graph.outputs = [pick(tensors, i, "tensor") for i in integers(record["outputs"])]
        for index, operator in enumerate(record["operators"]):
            operation = Operation("operator", [], [], index=index)
            try:
                self._fill_operation(operation, operator, tensors)
            except ModelError as error:
                raise located(error, operation.label) from None
            graph.operations.append(operation)
        _settle_constants(graph)

    def _tensors(self, records: list[Record]) -> list[Tensor]:
        tensors = []
        try:
            for index, record in enumerate(records):
                tensors.append(self._tensor(record, index))
            for index, record in enumerate(records):
                if parameters := record["quantization"]:
                    tensor = tensors[index]
                    tensor.quantization = decode_quantization(parameters, tensor, tensors)
        except ModelError as error:
            raise located(error, f"tensor {index} {record['name'] or ''!r}") from None
        return self._share_variables(tensors)

    def _share_variables(self, tensors: list[Tensor]) -> list[Tensor]:
        """A variable with a first value is ours, and is one tensor in every graph that names it."""
        shared = {t: t.name for t in tensors if t.is_variable and t.data is not None}
        earlier = {
            t: self._variables[name] for t, name in shared.items() if name in self._variables
        }
        self._variables |= {name: earlier.get(t, t) for t, name in shared.items()}
        return [earlier.get(tensor, tensor) for tensor in tensors]

    def _tensor(self, record: Record, index: int) -> Tensor:
        sizes, signature = integers(record["shape"]), integers(record["shape_signature"])
        if len(sizes) > MAX_RANK:
            raise ModelError(f"its rank of {len(sizes)} is above the limit of {MAX_RANK}")
        if min(sizes, default=0) < -1 or abs(math.prod(filter(None, sizes))) > MAX_ELEMENTS:
            raise ModelError(f"no tensor can have the shape {tuple(sizes)}")
        if len(signature) != len(sizes):
            signature = sizes
        dtype, bits = decode_type(record["type"])
        tensor = Tensor(
            record["name"] or "",
            dtype,
            tuple(map(abs, sizes)),  # some Circle files have -1 here too, and 1 stands in for it
            dynamic_axes=frozenset(axis for axis, size in enumerate(signature) if size < 0),
            is_variable=record["is_variable"],
            bits=bits,
            index=index,
        )
        tensor.data = self._storage.constant(record, tensor)
        if tensor.is_constant:  # its data settles its shape, whatever its signature says
            tensor.dynamic_axes = frozenset()
        return tensor

    def _fill_operation(self, operation: Operation, record: Record, tensors: list[Tensor]) -> None:
        def listed(field: str) -> list[Tensor]:
            return [pick(tensors, index, "tensor") for index in integers(record[field])]

        operation.kind, operation.version = pick(
            self._kinds, record["opcode_index"], "operator code"
        )
        operation.inputs = [
            None if index == _OMITTED else pick(tensors, index, "tensor")
            for index in integers(record["inputs"])
        ]
        operation.outputs, operation.intermediates = listed("outputs"), listed("intermediates")
        if operation.kind.startswith(CUSTOM_PREFIX):
            self._fill_custom(operation, record)
        else:
            operation.options = options.decode_builtin(
                record, operation.kind, self._dialect, self._graphs
            )

    def _fill_custom(self, operation: Operation, record: Record) -> None:
        extent = record["large_custom_options_offset"], record["large_custom_options_size"]
        data = self._storage.copy(self._storage.locate(record["custom_options"], *extent))
        own_kind = operation.kind.removeprefix(CUSTOM_PREFIX + options.OWN_PREFIX)
        if own_kind != operation.kind:
            operation.kind, operation.options = (
                own_kind,
                options.decode_own(data, own_kind, self._graphs),
            )
            return
        operation.custom_data, decoded = data, flexbuffer.decode_map(data)
        if decoded is None and data and operation.kind.startswith(flex.FLEX_PREFIX):
            decoded = flex.decode_attributes(data)
        operation.options = decoded or {}

    def _signature(self, record: Record) -> Signature:
        graph = pick(self._graphs, record["subgraph_index"], "subgraph")

        def positions(side: str, tensors: list[Tensor]) -> dict[str, int]:
            # A graph may list one tensor several times, and each name then gets its own position.
            free: dict[int | None, list[int]] = {}
            for position, tensor in reversed(list(enumerate(tensors))):
                free.setdefault(tensor.index, []).append(position)
            found = {}
            for entry in record[side]:
                name, index = entry["name"] or "", entry["tensor_index"]
                if index not in free:
                    raise ModelError(f"{name!r} is tensor {index}, which is not among the {side}")
                found[name] = free[index].pop() if len(free[index]) > 1 else free[index][0]
            return found

        inputs, outputs = positions("inputs", graph.inputs), positions("outputs", graph.outputs)
        return Signature(record["signature_key"] or "", graph, inputs, outputs)


def _settle_constants(graph: Graph) -> None:
    """An input is no constant even if it has a buffer, and an empty constant needs no buffer."""
    for tensor in graph.inputs:
        tensor.data = None
    computed = {*graph.inputs, *graph.producers()}
    for tensor in [*graph.readers(), *graph.outputs]:
        if tensor.size == 0 and tensor not in computed and not tensor.is_variable:
            tensor.data = np.empty(tensor.shape, tensor.dtype)
