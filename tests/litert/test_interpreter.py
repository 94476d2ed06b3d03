"""Each script runs against LiteRT and against us, and must give or raise the same."""

import inspect

import numpy as np
import pytest
from ai_edge_litert import interpreter as theirs

import interp
from interp import Builder, Quantization
from interp import litert as ours
from interp.formats import write_tflite
from interp.ir import Signature
from interp.ir.tensor import STRING
from tests.conformance.declared import declared, single
from tests.conformance.harness import assert_same
from tests.conformance.resources import START, accumulator

X = np.float32([[1, -2, 3]])


def arithmetic(shape=(1, 3)):
    """Its outputs are (x + y) squared, and the shape of that."""
    builder = Builder()
    x, y = builder.input("x", shape), builder.input("y", (3,))
    square = builder.op("SQUARE", builder.op("ADD", x, y))
    module = builder.module(square, builder.op("SHAPE", square, dtype=np.int32))
    module.signatures = [Signature("go", module.main, {"y": 1, "x": 0}, {"z": 0, "shape": 1})]
    return module


def quantized():
    builder = Builder()
    x = builder.input("x", (2, 2), np.int8, Quantization.of(0.5, 3))
    table = builder.constant(np.int8([[1, 2], [3, 4]]), Quantization.of([0.1, 0.2], 0, axis=1))
    return builder.module(*(builder.op("DEQUANTIZE", t, dtype=np.float32) for t in (x, table)))


def unary(kind, shape, dtype, *more):
    builder = Builder()
    return builder.module(builder.op(kind, builder.input("x", shape, dtype), *more))


def recurrent():
    builder = Builder()
    weights = np.eye(3, dtype=np.float32)
    x, state = builder.input("x", X.shape), builder.variable(X.shape)
    return builder.module(builder.op("RNN", x, weights, weights, X[0], state))


def start(api, module, **options):
    resolver = api.OpResolverType.BUILTIN_REF
    content = module if isinstance(module, bytes) else write_tflite(module)
    return api.Interpreter(model_content=content, experimental_op_resolver_type=resolver, **options)


def index_of(interpreter, name):
    return next(d["index"] for d in interpreter.get_tensor_details() if d["name"].startswith(name))


def run(interpreter, *inputs):
    interpreter.allocate_tensors()
    for detail, value in zip(interpreter.get_input_details(), inputs):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def assert_alike(got, expected, where="result"):
    assert type(got) is type(expected), where
    if isinstance(expected, dict):
        assert list(got) == list(expected), where
        for key in expected:
            assert_alike(got[key], expected[key], f"{where}[{key!r}]")
    elif isinstance(expected, list):
        for position, pair in enumerate(zip(got, expected, strict=True)):
            assert_alike(*pair, f"{where}[{position}]")
    elif isinstance(expected, np.ndarray):
        assert_same(got, expected, where)
    else:
        assert got == expected, where


def script(steps):
    """Make a test of a generator that takes the API's module."""

    def test():
        assert_alike(list(steps(ours)), list(steps(theirs)))

    return test


@script
def test_details(api):
    for module in (arithmetic((None, 3)), quantized(), unary("RESHAPE", (2,), STRING, [1, 2])):
        for compress in (False, True):
            it = start(api, module, experimental_compress_quantization_zero_points=compress)
            yield [it.get_input_details(), it.get_output_details(), it.get_tensor_details()]
            yield [it._get_ops_details(), it.get_signature_list(), it.num_subgraphs()]


@script
def test_a_round_trip_copies(api):
    it, x = start(api, arithmetic()), X.copy()
    first = run(it, x, X[0])
    x[...] = 0
    it.invoke()
    yield [first, run(it), run(it, np.asfortranarray(2 * X), X[0, ::-1]), it.get_tensor(0)]


@script
def test_scalars_strings_and_constants(api):
    yield run(start(api, unary("NEG", (), np.float32)), np.float32(2))
    it = start(api, unary("RESHAPE", (2,), STRING, [1, 2]))
    yield it.get_tensor(index_of(it, "constant"))
    for words in (np.array(["a", "é"]), np.array([b"a", b"bc"]), np.array([b"a\0", "b"], object)):
        yield run(it, words)


@script
def test_any_axis_can_be_resized(api):
    for stored in ((1, 3), (None, 3)):
        it = start(api, arithmetic(stored))
        for shape in ((1, 3), (4, 3), (2, 1), (2, 2, 3), (0, 3), (1, 3)):
            it.resize_tensor_input(0, shape)
            yield it.get_input_details()
            it.allocate_tensors()
            yield [it.get_output_details(), it.get_tensor_details()]
            yield run(it, np.ones(shape, np.float32), X[0])


@script
def test_a_shape_that_depends_on_data(api):
    it = start(api, single("WHERE", [declared((3,), bool)], [declared((1, 1), np.int64)]))
    for mask in ([True, False, True], [False, True, False]):
        yield [run(it, mask), it.get_output_details()[0]["shape"]]


@script
def test_views(api):
    it = start(api, arithmetic())
    it.allocate_tensors()
    x, y, z = (it.tensor(d["index"]) for d in it.get_input_details() + it.get_output_details()[:1])
    for value in (1, 2):
        x()[0], y()[:] = X[0], value
        it.invoke()
        yield z().copy()


@script
def test_preserved_tensors(api):
    it = start(api, arithmetic(), experimental_preserve_all_tensors=True)
    yield run(it, X, X[0])
    yield [it.get_tensor(detail["index"]) for detail in it.get_tensor_details()]


@script
def test_signature_runners_resize(api):
    it = start(api, arithmetic())
    runner = it.get_signature_runner()
    for x in (X, np.ones((5, 3), np.float32)):
        yield [runner(x=x, y=X[0]), runner.get_input_details(), runner.get_output_details()]
        yield it.get_tensor(it.get_output_details()[0]["index"])


@script
def test_resource_variables_outlast_resets_and_resizes(api):
    it = start(api, accumulator())
    add, peek = map(it.get_signature_runner, ("add", "peek"))
    yield [add(x=START), peek()]
    it.reset_all_variables()
    yield [peek(), add(x=START[:1]), peek(), add(x=START), peek()]


@script
def test_variable_tensors(api):
    it = start(api, recurrent())
    state = index_of(it, "variable")
    yield [run(it, X), run(it, X), it.get_tensor(state)]
    it.reset_all_variables()
    yield run(it, X)
    it.set_tensor(state, 10 * X)
    yield run(it, X)


def allocated(it):
    it.allocate_tensors()
    return it


def invoke_with_a_view(api, it):
    run(it, X, X[0])
    row = it.tensor(0)()[0]
    it.invoke()
    return row


def resize_and(step):
    return lambda api, it: (allocated(it).resize_tensor_input(0, [2, 2]), step(it))


MISTAKES = {
    "no model": lambda api, it: api.Interpreter(),
    "two models": lambda api, it: api.Interpreter("model.tflite", b"model"),
    "no file": lambda api, it: api.Interpreter("no-such-model.tflite"),
    "not a model": lambda api, it: api.Interpreter(model_content=b"this is not a model"),
    "no threads": lambda api, it: start(api, arithmetic(), num_threads=0),
    "odd threads": lambda api, it: start(api, arithmetic(), num_threads=1.5),
    "odd resolver": lambda api, it: api.Interpreter("m", experimental_op_resolver_type=7),
    "set too early": lambda api, it: it.set_tensor(0, X),
    "get too early": lambda api, it: it.get_tensor(0),
    "invoke too early": lambda api, it: it.invoke(),
    "wrong type": lambda api, it: run(it, X.astype(np.float64)),
    "wrong shape": lambda api, it: run(it, X[0]),
    "wrong shape later": lambda api, it: (run(it, X, X[0]), run(it, X[:, :1])),
    "set no tensor": lambda api, it: allocated(it).set_tensor(99, X),
    "get no tensor": lambda api, it: allocated(it).get_tensor(-1),
    "no subgraph": lambda api, it: it.get_tensor_details(1),
    "strict resize": lambda api, it: it.resize_tensor_input(0, [2, 3], strict=True),
    "nested sizes": lambda api, it: it.resize_tensor_input(0, [[2, 3]]),
    "resize no tensor": lambda api, it: it.resize_tensor_input(99, [2, 3]),
    "invoke after resize": resize_and(lambda it: it.invoke()),
    "impossible resize": resize_and(allocated),
    "held view": invoke_with_a_view,
    "no signature": lambda api, it: it.get_signature_runner("stop"),
    "which signature": lambda api, it: start(api, accumulator()).get_signature_runner(),
    "missing input": lambda api, it: it.get_signature_runner()(x=X),
    "misnamed input": lambda api, it: it.get_signature_runner()(x=X, w=X),
    "bad index": lambda api, it: run(start(api, unary("GATHER", (2,), np.float32, [5])), X[0, :2]),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_raises_the_same_type(name):
    with pytest.raises((ValueError, RuntimeError)) as expected:
        MISTAKES[name](theirs, start(theirs, arithmetic()))
    with pytest.raises(expected.type) as raised:
        MISTAKES[name](ours, start(ours, arithmetic()))
    assert isinstance(raised.value, interp.Error)


def test_nothing_is_answered_from_memory_that_was_never_set():
    it = allocated(start(ours, arithmetic()))
    it.set_tensor(0, X)
    with pytest.raises(RuntimeError, match=r"'y'\) is not set"):
        it.invoke()
    with pytest.raises(ValueError, match="call invoke"):
        it.get_tensor(index_of(it, "square"))
    run(it, X, X[0])
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        it.get_tensor(index_of(it, "add"))


def test_a_delegate_is_refused():
    with pytest.raises(ValueError, match="takes no delegate"):
        ours.experimental.load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="takes no delegate"):
        start(ours, arithmetic(), experimental_delegates=[object()])


def test_the_details_of_real_models(models):
    for name in ("mnist_lstm_int8", "microwakeword_v2_okay_nabu_int8", "lyra_quantizer_f32"):
        content = (models / "real" / f"{name}.tflite").read_bytes()
        got, expected = (start(api, content) for api in (ours, theirs))
        details = got.get_tensor_details()  # LiteRT's go on with its kernels' scratch tensors
        assert_alike(details, expected.get_tensor_details()[: len(details)], name)
        assert_alike(got.get_signature_list(), expected.get_signature_list(), name)


@pytest.mark.parametrize("name", ["Interpreter", "SignatureRunner"])
def test_every_public_method_has_the_same_parameters(name):
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [p.name for p in found if p.kind is not p.KEYWORD_ONLY]

    for method, function in inspect.getmembers(getattr(theirs, name), inspect.isfunction):
        if method == "__init__" or not method.startswith("_"):
            assert parameters(getattr(getattr(ours, name), method)) == parameters(function)
