import numpy as np
import pytest

import interp
from interp import Builder
from tests.runtime.small_models import floats, positions_of_positives, running_total

backends = pytest.mark.parametrize("backend", ["native", "reference"])


def named(tensor, name):
    tensor.name = name
    return tensor


def fusable(names=("layer", "scaled", "y")):
    builder = Builder()
    x = builder.input("x", (1, 2))
    layer = named(builder.op("FULLY_CONNECTED", x, floats([1, 1], [1, -1]), None), names[0])
    scaled = named(builder.op("MUL", layer, floats(2, 3)), names[1])
    return builder.module(named(builder.op("RELU", scaled), names[2]))


@backends
def test_gives_the_tensors_that_a_run_fuses_away(backend):
    trace = interp.load(fusable(), backend).trace(floats(1, 2))
    assert [(name, value.tolist()) for name, value in trace.items()] == [
        ("x", [[1, 2]]),
        ("layer", [[3, -1]]),
        ("scaled", [[6, -3]]),
        ("y", [[6, 0]]),
    ]
    assert [layer.label for layer in trace.layers][:3] == ["input", "FULLY_CONNECTED #0", "MUL #1"]


def test_missing_and_repeated_names_lose_no_tensor():
    trace = interp.load(fusable(["x", "", "x"]), "reference").trace(x=floats(1, 2))
    assert list(trace) == ["x", "x#1", "#2", "x#3"]


@backends
def test_starts_from_the_present_state_and_leaves_it(backend):
    model = interp.load(running_total(), backend)
    model.run(floats(1, 2))
    traces = [model.trace(floats(10, 10)) for _ in range(2)]
    for name, value in model.run(floats(10, 10)).items():
        assert all(np.array_equal(trace[name], value) for trace in traces)
    assert value.tolist() == [[11, 12]]


def test_follows_shapes_that_depend_on_data():
    trace = interp.load(positions_of_positives()).trace(floats(1, 0, 0, 1))
    assert [value.ravel().tolist() for value in trace.values()][2:] == [[0, 3], [10, 13]]


def test_every_layer_of_a_real_model_is_litert_s(models):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    path = str(models / "real" / "mlperf_resnet8_int8.tflite")
    x = np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8)
    oracle = Interpreter(
        path,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    oracle.allocate_tensors()
    oracle.set_tensor(oracle.get_input_details()[0]["index"], x)
    oracle.invoke()
    trace = interp.load(path).trace(x)
    assert len(trace) == 17
    for layer in trace.layers:
        np.testing.assert_array_equal(trace[layer.name], oracle.get_tensor(layer.tensor.index))
