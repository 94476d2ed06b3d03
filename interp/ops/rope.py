"""Circle's rotary position embedding."""

import numpy as np

from cker.rope import rotate_halves
from interp.ops.node import Node
from interp.ops.plan import Traced
from interp.ops.registry import operator


@operator(
    "ROPE", inputs=("input", "sines", "cosines"), options={"mode": "GPT_NEOX"}, types=("float32",)
)
def prepare_rope(node: Node) -> Traced:
    x = node.input("input")
    if node.options["mode"] != "GPT_NEOX":
        raise node.unsupported(f"the mode {node.options['mode']!r} is not supported")
    if node.expect_rank(x, 3, 4)[-1] % 2:
        raise node.mismatch(x, "an even last axis", f"shape {x.shape}")
    for table in map(node.input, ("sines", "cosines")):
        node.expect_dtype(table, np.float32)
        sizes = zip(table.shape[::-1], x.shape[::-1])
        if table.rank > x.rank or any(size not in (1, wanted) for size, wanted in sizes):
            raise node.mismatch(table, f"a shape that broadcasts to {x.shape}", table.shape)
    return Traced((x.type,), rotate_halves)
