"""Every mode against ONNX's reference, on each backend and through the command."""

import numpy as np
import pytest
from click.testing import CliRunner
from onnx import helper
from onnx.reference import ReferenceEvaluator

import cker
from interp.cli import main
from interp.formats import write_tflite
from interp.ops.builder import Builder
from interp.ops.registry import is_stateful
from tests.conformance.harness import assert_gives, assert_same
from tests.conformance.single import refused, zeros

SHAPE, EPSILON = (3, 5, 4, 19), 2**-6


class Case:
    """Random operands, and what ONNX makes of them."""

    def __init__(self, axis):
        rng, self.axis, self.channels = np.random.default_rng(0), axis, SHAPE[axis]
        self.x = rng.normal(50, 2, SHAPE).astype(np.float32)
        self.mean = rng.normal(50, 1, self.channels).astype(np.float32)
        self.variance, self.scale, self.shift = rng.uniform(1, 4, (3, self.channels)).astype("f4")
        self.builder = Builder()
        self.input = self.builder.input("x", SHAPE)

    def op(self, outputs, *operands, **options):
        options |= {"epsilon": EPSILON, "axis": self.axis}
        return self.builder.multi_op("BATCH_NORM", outputs, self.input, *operands, **options)

    def variable(self):
        return self.builder.variable([self.channels])

    def onnx(self, mean=0, variance=0, scale=1, shift=0, momentum=None):
        """y, and with a momentum, which means training, the running mean and variance too."""
        feeds = {"x": np.moveaxis(self.x, self.axis, 1).astype(np.float64)}
        named = {"scale": scale, "shift": shift, "mean": mean, "variance": variance}
        feeds |= {name: np.zeros(self.channels) + value for name, value in named.items()}
        training = {} if momentum is None else {"training_mode": 1, "momentum": momentum}
        outputs = ["y", "running_mean", "running_variance"] if training else ["y"]
        node = helper.make_node("BatchNormalization", feeds, outputs, epsilon=EPSILON, **training)
        y, *running = ReferenceEvaluator(node).run(None, feeds)
        return [array.astype(np.float32) for array in (np.moveaxis(y, 1, self.axis), *running)]

    def check(self, folder, outputs, *expected):
        """`expected` holds the outputs of successive runs."""
        model, x, saved = (str(folder / name) for name in ("m.tflite", "x.npy", "y.npz"))
        (folder / "m.tflite").write_bytes(write_tflite(self.builder.module(*outputs)))
        assert_gives(model, [[self.x]] * len(expected), expected)
        np.save(x, self.x)
        result = CliRunner().invoke(main, ["run", model, x, "-o", saved])
        assert result.exit_code == 0, result.output
        for got, wanted in zip(np.load(saved).values(), expected[0], strict=True):
            assert_same(got, wanted)


@pytest.fixture(params=[-1, 1, 0])
def case(request):
    return Case(request.param)


def inverse(variance):
    return 1 / np.sqrt(variance + EPSILON)


@pytest.mark.parametrize("affine", [(), ("scale",), ("shift",), ("scale", "shift")])
@pytest.mark.parametrize("stored", [True, False])
def test_stored_or_batch_statistics(case, stored, affine, tmp_path):
    given = {name: getattr(case, name) for name in ("mean", "variance") * stored + affine}
    operands = [given.get(name) for name in ("mean", "variance", "scale", "shift")]
    expected = case.onnx(**given, momentum=None if stored else 0.0)[:1]
    case.check(tmp_path, case.op(1, *operands), expected)
    assert_same(cker.batch_norm(case.x, *operands, epsilon=EPSILON, axis=case.axis), *expected)


def test_training_gives_running_statistics(case, tmp_path):
    operands = case.mean, case.variance, case.scale, case.shift
    outputs = case.op(4, *operands, training=True, momentum=0.75)
    batch_variance = case.onnx(momentum=0.0)[2]
    case.check(tmp_path, outputs, [*case.onnx(*operands, 0.75), inverse(batch_variance)])


def test_training_has_a_momentum_of_nine_tenths(case, tmp_path):
    outputs = case.op(3, case.mean, case.variance, training=True)
    case.check(tmp_path, outputs, case.onnx(case.mean, case.variance, momentum=0.9))


def test_inverse_deviation_as_an_output(case, tmp_path):
    expected = [*case.onnx(case.mean, case.variance), inverse(case.variance)]
    case.check(tmp_path, case.op(2, case.mean, case.variance), expected)


@pytest.mark.parametrize("momentum", [0.0, 0.5])
def test_variables_are_updated_though_the_output_is_unused(case, momentum, tmp_path):
    variables = mean, variance, deviation = [case.variable() for _ in range(3)]
    case.op(1, mean, variance, None, None, deviation, training=True, momentum=momentum)
    outputs = [case.builder.op("MUL", variable, 1.0) for variable in variables]
    first = case.onnx(momentum=momentum)[1:]
    second = case.onnx(*first, momentum=momentum)[1:]
    last = inverse(case.onnx(momentum=0.0)[2])
    case.check(tmp_path, outputs, [*first, last], [*second, last])
    assert is_stateful(case.builder.graph().operations[0])


def test_statistics_may_be_shaped_like_an_image(tmp_path):
    case = Case(-1)
    outputs = case.op(1, case.mean.reshape(1, 1, 1, -1), case.variance.reshape(1, -1, 1, 1))
    case.check(tmp_path, outputs, case.onnx(case.mean, case.variance))


def test_refusals():
    x, vector, variable = zeros(2, 6), zeros(6), Builder().variable([6])
    refused(r"variance .* shape \(6,\)", "BATCH_NORM", x, vector, zeros(2, 3))
    refused(r"scale .* shape \(2,\)", "BATCH_NORM", x, None, None, vector, axis=0)
    refused("shift .* float32", "BATCH_NORM", x, None, None, None, zeros(6, dtype=np.int32))
    refused("both a mean and a variance", "BATCH_NORM", x, vector)
    refused("both to be variables", "BATCH_NORM", x, vector, variable)
    refused("inverse_deviation .* a variable", "BATCH_NORM", x, *[None] * 4, vector)
    refused("only in training", "BATCH_NORM", x, vector, vector, outputs=3)
    refused("only in training", "BATCH_NORM", x, outputs=3, training=True)
    refused("momentum: expected a number from 0 to 1", "BATCH_NORM", x, momentum=1.5)
    with pytest.raises(ValueError, match="or neither"):
        cker.batch_norm(x.value, vector.value)
