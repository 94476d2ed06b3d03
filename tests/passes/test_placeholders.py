import numpy as np

import interp
from interp.formats import read_model, write_tflite
from interp.tools.optimize import optimize_model
from tests.conformance.harness import assert_same, run_litert
from tests.passes.nets import build, kinds
from tests.passes.rules.spellings import keras
from tests.passes.rules.test_transposes import channels_first, last


def any_size_file(make):
    """As converters write a dynamic height and width: with placeholders of 1."""

    def roomy(n):
        x = n.x(1, 9, 9, 2)
        x.dynamic_axes = frozenset({1, 2})
        return make(n, x)

    module = build(roomy)
    module.main.inputs[0].shape = (1, 1, 1, 2)
    return write_tflite(module)


def stylize(n, x):
    y = n.conv(n.MIRROR_PAD(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), padding="VALID")
    return n.RELU(keras(n, y, [1, 2], n.random(3), n.random(3)))


def test_a_model_is_optimised_though_its_placeholders_are_too_small_for_it():
    content = any_size_file(stylize)
    model = interp.load(content, backend="reference")
    assert kinds(model.module) == ["MIRROR_PAD", "CONV_2D", "INSTANCE_NORM"]
    assert model.module.main.inputs[0].shape == (1, 1, 1, 2)
    written = optimize_model(content).content
    assert read_model(written).main.outputs[0].shape_signature == (1, -1, -1, 3)
    x = np.random.default_rng(0).random((1, 5, 7, 2), np.float32)
    [[expected]], [[rewritten]] = run_litert(content, [x]), run_litert(written, [x])
    assert_same(*model.run(x).values(), expected)
    assert_same(rewritten, expected)


def test_an_axis_that_the_file_marks_dynamic_stays_so_though_every_probe_fills_it():
    def truncated_size(n, x):
        y = n.STRIDED_SLICE(stylize(n, x), [0, 0], [1, 20], [1, 1])
        return n.STRIDED_SLICE(n.SHAPE(y), [1], [2], [1])

    model = interp.load(any_size_file(truncated_size), backend="reference")
    [size] = model.run(np.ones((1, 5, 7, 2), np.float32)).values()
    assert size.tolist() == [5]


def test_a_constant_that_the_file_marks_dynamic_is_not():
    module = build(lambda n: last(n, n.ADD(channels_first(n), n.random(1, 6, 1, 1))))
    module.main.operations[1].inputs[1].dynamic_axes = frozenset({0})
    assert kinds(interp.load(write_tflite(module), backend="reference").module) == ["ADD"]
