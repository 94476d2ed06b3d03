import numpy as np
import pytest

import interp
from interp.formats import write_tflite
from interp.ir.dtypes import dtype_named
from interp.tools.portability import MISSING_TYPES, beyond_litert
from tests.conformance.single import build, fed
from tests.importing.checks import in_stock_litert

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
# LiteRT ends the process on these, so the test cannot ask it.
ABORTS = {("SUB", "int16"), *((kind, name) for kind in COMPARISONS for name in ("int8", "uint8"))}

ONE, PADDING = np.int32(1), np.int32([[0, 0], [1, 1], [0, 0], [0, 0]])


def single(kind, x):
    """A model of that operation on `x`, whose shape is (1, 4, 4, 4), and its feed."""
    first = x.value.flat[0]
    match kind:
        case "ABS" | "SQUARE" | "SIGN" | "RELU" | "ZEROS_LIKE":
            return build(kind, x)
        case "ARG_MAX" | "ARG_MIN":
            return build(kind, x, ONE)
        case "GATHER" | "GATHER_ND" | "REVERSE_V2":
            return build(kind, x, np.int32([0]))
        case "CAST":
            return build(kind, x, dtype=np.float32)
        case "PACK":
            return build(kind, x, x, values_count=2)
        case "UNPACK":
            return build(kind, x, num=1)
        case "DEPTH_TO_SPACE" | "SPACE_TO_DEPTH":
            return build(kind, x, block_size=2)
        case "PAD":
            return build(kind, x, PADDING)
        case "PADV2":
            return build(kind, x, PADDING, first)
        case "TOPK_V2":
            return build(kind, x, ONE, outputs=2)
        case "REVERSE_SEQUENCE":
            return build(kind, x, np.int32([2]), seq_dim=1)
        case "SPLIT":
            return build(kind, ONE, x, num_splits=2, outputs=2)
        case "SPLIT_V":
            return build(kind, x, np.int32([1, 3]), ONE, num_splits=2, outputs=2)
        case "ONE_HOT":
            return build(kind, fed([1], np.int32), ONE, first, first, axis=-1)
        case "SCATTER_ND":
            return build(kind, np.int32([[0]]), x, np.int32([2, 4, 4, 4]))
    return build(kind, x, x)


def litert_runs(module, feed):
    try:
        in_stock_litert(write_tflite(module), *feed)
    except RuntimeError:
        return False
    return True


@pytest.mark.parametrize("kind", MISSING_TYPES)
def test_it_names_just_what_litert_refuses(kind):
    warned, refused = set(), set()
    for name in DTYPES.split():
        try:
            module, feed = single(kind, fed(np.ones((1, 4, 4, 4), dtype_named(name))))
        except interp.ModelError:
            continue
        warned.update(beyond_litert(module))
        if (kind, name) in ABORTS or not litert_runs(module, feed):
            refused.add(f"{kind} on {name}")
    assert warned == refused
