"""The reference backend cuts large arrays into pieces, and tabulates functions of 16 bits."""

import numpy as np
import pytest

from tests.conformance.single import conforms, random_operand


@pytest.mark.parametrize("other", [(3, 11_111), (1, 1), (3, 1)])
@pytest.mark.parametrize(
    ("kind", "dtype"), [("SUB", "float32"), ("SUB", "int8"), ("MUL", "uint8"), ("LESS", "int8")]
)
def test_two_operands(kind, dtype, other):
    rng = np.random.default_rng(0)
    conforms(kind, random_operand(rng, (3, 11_111), dtype), random_operand(rng, other, dtype))
