"""TFLite metadata: what a model's author says about its main graph's inputs and outputs."""

from typing import Any, NamedTuple

from interp.formats.dialect import Dialect
from interp.formats.flatbuffer import Record, decode
from interp.ir import Array, Module

METADATA_KEY = "TFLITE_METADATA"
_LABEL_FILE_TYPES = (2, 3)  # labels for the indices along an axis, and for the tensor's values

# The part of metadata_schema.fbs that says how to feed a model and how to read its outputs.
_TABLES = {
    "Model": [(3, "graphs", "tables", "Graph", None)],
    "Graph": [(2, "inputs", "tables", "Tensor", None), (3, "outputs", "tables", "Tensor", None)],
    "Tensor": [
        (3, "content", "table", "Content", None),
        (4, "steps", "tables", "Step", None),
        (6, "files", "tables", "File", None),
    ],
    "Content": [(1, "properties", "union", "Properties", None)],
    "Audio": [(0, "sample_rate", "scalar", "uint32", 0), (1, "channels", "scalar", "uint32", 0)],
    "Step": [(1, "options", "union", "Options", None)],
    "Normalization": [
        (0, "mean", "vector", "float32", None),
        (1, "std", "vector", "float32", None),
    ],
    "File": [(0, "name", "string", "string", None), (2, "type", "scalar", "int8", 0)],
}
_UNIONS = {"Properties": {4: "Audio"}, "Options": {1: "Normalization"}}
METADATA = Dialect(
    "TFLite metadata",
    b"M001",
    {"tables": _TABLES, "unions": _UNIONS, "enums": {}, "operators": {}, "option_tables": {}},
)


class TensorNotes(NamedTuple):
    """Each field is empty where the metadata says nothing."""

    normalization: tuple[Array, Array] | None = None
    """The mean and the standard deviation, for all channels or for each."""
    labels: tuple[str, ...] = ()
    missing_labels: str = ""
    """The name of a label file that is not attached."""
    sample_rate: int = 0
    channels: int = 0


def read_notes(module: Module, side: str) -> dict[int, TensorNotes]:
    """The notes on the main graph's `inputs` or `outputs`, by position."""
    if METADATA_KEY not in module.metadata:
        return {}
    graphs = decode(module.metadata[METADATA_KEY], METADATA)["graphs"]
    tensors = graphs[0][side] if graphs else ()
    return {position: _notes(tensor, module) for position, tensor in enumerate(tensors)}


def _notes(tensor: Record, module: Module) -> TensorNotes:
    unions = [step["options"] for step in tensor["steps"]]
    unions.append(tensor["content"] and tensor["content"]["properties"])
    members: dict[str, Any] = dict(filter(None, unions))
    # Any further label files are translations.
    label_files = (file["name"] for file in tensor["files"] if file["type"] in _LABEL_FILE_TYPES)
    label_file = next(label_files, None) or ""
    labels = module.attachments.get(label_file, b"")
    return TensorNotes(
        _normalization(members.get("Normalization")),
        tuple(line.decode("utf-8-sig", "replace").strip() for line in labels.splitlines()),
        "" if label_file in module.attachments else label_file,
        **members.get("Audio", {}),
    )


def _normalization(record: Record | None) -> tuple[Array, Array] | None:
    if record is None or record["mean"] is None or record["std"] is None:
        return None
    return record["mean"], record["std"]
