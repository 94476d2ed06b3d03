"""Keep integers as integers where a converter has left a copy in float between two layers."""

import numpy as np

from interp.ir import Tensor
from interp.passes.editor import same_storage
from interp.passes.matching import Match, rule
from interp.passes.rules.common import RESHAPES
from interp.passes.stages import runs_in

# No 16-bit integer overflows when it is dequantised with a scale up to this.
_LARGEST_SCALE = float(np.finfo(np.float32).max) / 2**16


def _quantizes_floats(m: Match) -> bool:
    """Whether the QUANTIZE turns float32 into whole bytes, in the same way for every element."""
    is_float32 = m.root.operands[0].dtype == np.float32
    return bool(is_float32 and m.y.quantization.per_tensor and not m.y.bits)


@runs_in("simplify")
@rule(
    f"""
    copied = PAD|MIRROR_PAD|RESIZE_NEAREST_NEIGHBOR|TRANSPOSE|{RESHAPES}(x, ...)
    y = QUANTIZE(copied)
    """,
    guard=_quantizes_floats,
)
def quantize_before_copy(m: Match) -> Tensor | None:
    """The copy then moves fewer bytes, and a padding comes next to the layer that can absorb it."""
    if m.x.size > m.y.size:
        return None
    settings = m.producer(m.copied).inputs[1:]
    return m.rebuild(m.copied, m.op("QUANTIZE", m.x, like=m.y), *settings, like=m.y)


@runs_in("simplify")
@rule("y = QUANTIZE(DEQUANTIZE(x))", guard=_quantizes_floats, shared=True)
def drop_round_trip(m: Match) -> Tensor | None:
    """Float32 has digits to spare, so each integer comes back as it was."""
    return m.x if same_storage(m.x, m.y) and m.y.quantization.scale <= _LARGEST_SCALE else None
