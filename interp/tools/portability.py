"""The operations of a file that `interp` runs and LiteRT does not, for want of their type."""

from interp.ir import Module, Operation
from interp.ir.tensor import dtype_name

_RARE = "uint16 uint32 uint64 float64"
_HALVES = "float16 bfloat16"

# The types, without quantisation, that `interp` takes and LiteRT 2.4.1's kernels refuse.
MISSING_TYPES = {
    kind: frozenset(types.split())
    for kinds, types in {
        "ADD MUL DIV SQUARE SQUARED_DIFFERENCE RELU": "bfloat16",
        "SUB": "int16 bfloat16",
        "ABS": "int64 bfloat16",
        "FLOOR_DIV": "int64",
        "POW SIGN": _HALVES,
        "BITWISE_XOR": "bool int64 uint64",
        "RIGHT_SHIFT": "int64 uint64",
        "LESS GREATER": f"int8 uint8 {_RARE}",
        "EQUAL NOT_EQUAL LESS_EQUAL GREATER_EQUAL": f"int8 uint8 bfloat16 {_RARE}",
        "ARG_MAX ARG_MIN": "int16 int64",
        "TOPK_V2": f"int64 float16 {_RARE}",
        "CAST": "uint64",
        "ZEROS_LIKE": "float16",
        "GATHER GATHER_ND PAD PADV2 REVERSE_V2": _RARE,
        "ONE_HOT SCATTER_ND": f"int16 {_HALVES} {_RARE}",
        "CONCATENATION": "uint16 uint64 float64",
        "PACK": f"bool uint16 uint64 float64 {_HALVES}",
        "UNPACK": f"int64 {_RARE}",
        "SPLIT": f"bool bfloat16 {_RARE}",
        "SPLIT_V": f"bool {_HALVES} {_RARE}",
        "DEPTH_TO_SPACE": f"bool int16 bfloat16 {_RARE}",
        "SPACE_TO_DEPTH": f"bool int16 {_HALVES} {_RARE}",
        "REVERSE_SEQUENCE": f"bool int8 {_HALVES} {_RARE}",
    }.items()
    for kind in kinds.split()
}
_DATA_POSITIONS = {"SPLIT": 1, "SCATTER_ND": 1, "ONE_HOT": 2}  # it comes first in any other


def beyond_litert(module: Module) -> list[str]:
    """Each once, as in `FLOOR_DIV on int64`."""
    operations = (operation for graph in module.graphs for operation in graph.operations)
    return list(dict.fromkeys(filter(None, map(_missing, operations))))


def _missing(operation: Operation) -> str | None:
    kind = operation.kind
    if kind not in MISSING_TYPES:
        return None
    data = operation.operands[_DATA_POSITIONS.get(kind, 0)]
    name = dtype_name(data.dtype)
    return f"{kind} on {name}" if name in MISSING_TYPES[kind] and not data.quantization else None
