import numpy as np
import pytest

import interp
from interp.ir import Quantization
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_conforms


def verifier(dtype, **options):
    inputs = [
        declared((3,), dtype, Quantization.of(0.5, 0 if dtype == "int16" else 1)),
        declared((3,)),
    ]
    return single("CUSTOM:NumericVerify", inputs, [declared((3,))], **options)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize(("tolerance", "is_checked"), [(5.0, True), (0.0, True), (1.0, False)])
def test_it_gives_the_differences(dtype, tolerance, is_checked):
    module = verifier(dtype, tolerance=tolerance, log_if_failed=is_checked)
    assert_conforms(module, [np.array([1, 3, 9], dtype), np.float32([0.1, 1, 3])])


def test_a_large_difference_fails():
    model = interp.load(verifier("int8", tolerance=1.0, log_if_failed=True))
    with pytest.raises(interp.ExecutionError, match="above the tolerance"):
        model.run(np.int8([1, 3, 9]), np.float32([0.1, 1, 3]))
