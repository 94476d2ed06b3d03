"""The smallest case of each fault that mutants or random graphs have shown."""

import numpy as np

import interp
from interp import Builder, Quantization
from interp.formats import write_tflite
from interp.ir import Operation
from tests.conformance.harness import assert_gives
from tests.conformance.single import build, fed


def test_a_variable_may_hold_a_size():
    builder = Builder()
    size = builder.variable((1,), np.int32)
    builder.append(
        Operation("RESHAPE", [builder.input("n", (1,), "i4"), builder.constant([1])], [size])
    )
    content = write_tflite(builder.module(builder.op("BROADCAST_TO", [7], size)))
    assert_gives(content, [[np.int32([n])] for n in (2, 3)], [[np.int32([7] * n)] for n in (2, 3)])


def test_a_scale_that_overflows_gives_no_warning():
    x = fed([1, 200], np.uint8, Quantization.of(0.5, 3))
    module, feed = build("CONCATENATION", x, x, quantization=Quantization.of(1e-40))
    assert_gives(
        write_tflite(module), [feed], [interp.load(module, "reference").run(*feed).values()]
    )
