"""Write a module to a file, and compare our answers with those of LiteRT's reference kernels."""

import contextlib
import os
from unittest import mock

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from hypothesis import strategies as st

import interp
from interp.codegen.target import choose_target
from interp.formats import write_tflite
from interp.ir import Quantization
from tests.devices.boards import run_exported
from tests.safety import corpus

FLOAT_TOLERANCE = 2e-5  # of the expected tensor's largest magnitude
# By default the one that this CPU gets. Others run too, but take several times as long to compile.
TESTED_TARGETS = os.environ.get("INTERP_TEST_TARGETS", choose_target().name).split()
# Export targets, such as `aarch64`, on which to run every model that can be exported as well.
TESTED_DEVICES = os.environ.get("INTERP_TEST_DEVICES", "").split()

rngs = st.integers(0, 2**32).map(np.random.default_rng)
# Below, at and above the vector widths and their multiples.
edge_sizes = st.sampled_from([1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 40, 63, 64, 65])
activations = st.sampled_from(["NONE", "RELU", "RELU6", "RELU_N1_TO_1"])


def random_array(rng, shape, dtype):
    """Floats in [-2, 2], or integers over the whole type, kept within 16 bits."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        low, high = max(np.iinfo(dtype).min, -(2**15)), min(np.iinfo(dtype).max, 2**15 - 1)
        return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
    return np.asarray(rng.uniform(-2, 2, shape)).astype(dtype)


def random_quantization(rng, dtype, magnitude=2.0):
    """A scale that spans about +-`magnitude` and any zero point; None unless 8-bit or int16."""
    if dtype not in (np.int8, np.uint8, np.int16):
        return None
    limits = np.iinfo(dtype)
    scale = 2 * magnitude * 2 ** rng.uniform(-1, 1) / (limits.max - limits.min)
    zero_point = 0 if dtype == np.int16 else rng.integers(limits.min, limits.max, endpoint=True)
    return Quantization.of(scale, zero_point)


def random_inputs(rng, module):
    return [random_array(rng, tensor.shape, tensor.dtype) for tensor in module.main.inputs]


def run_litert(content, *feeds, resolver=OpResolverType.BUILTIN_REF):
    """The outputs for each of several successive calls."""
    oracle = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    results, shapes = [], None
    for feed in feeds:
        details = oracle.get_input_details()
        if shapes != (shapes := [array.shape for array in feed]):
            for detail, shape in zip(details, shapes):
                if tuple(detail["shape"]) != shape:
                    oracle.resize_tensor_input(detail["index"], shape)
            oracle.allocate_tensors()
        for detail, array in zip(details, feed):
            oracle.set_tensor(detail["index"], array)
        oracle.invoke()
        results.append([oracle.get_tensor(d["index"]) for d in oracle.get_output_details()])
    return results


def every_backend(source):
    """The model loaded for each way that it can run, with a name for messages."""
    yield "reference", interp.load(source, backend="reference", optimize=False)
    for target in TESTED_TARGETS:
        with mock.patch.dict(os.environ, INTERP_TARGET=target):
            model = interp.load(source, threads=1, optimize=False)
        yield target, model


def is_native(source):
    """Whether generated code runs all of the model."""
    operations = interp.load(source, optimize=False).summary().operations
    return {each.backend for each in operations} == {"native"}


def assert_same(got, expected, where="", tolerance=FLOAT_TOLERANCE):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), where
    if expected.dtype.kind in "biuO":
        np.testing.assert_array_equal(got, expected, err_msg=where)
        return
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    got, expected = got.astype(wide), expected.astype(wide)
    magnitude = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * magnitude, err_msg=where)


def assert_gives(source, feeds, expected, tolerance=FLOAT_TOLERANCE):
    """On every backend, successive calls with `feeds` give the `expected` lists of outputs."""
    corpus.keep(source, feeds[0])
    for name, model in every_backend(source):
        for feed, outputs in zip(feeds, expected, strict=True):
            for got, wanted in zip(model.run(*feed).values(), outputs, strict=True):
                assert_same(got, wanted, name, tolerance)
    for device in TESTED_DEVICES:
        # An export takes only the shapes that the model stores.
        shapes = [port.shape for port in model.inputs]
        feeds, expected = (feeds, expected) if shapes else (feeds[:1], expected[:1])  # it runs once
        if all([np.shape(array) for array in feed] == shapes for feed in feeds):
            with contextlib.suppress(interp.UnsupportedError):
                assert_export_gives(device, source, feeds, expected, tolerance, optimize=False)


def assert_export_gives(device, source, feeds, expected, tolerance=FLOAT_TOLERANCE, **options):
    results = run_exported(source, device, feeds, expected, **options)
    for outputs, wanted_outputs in zip(results, expected, strict=True):
        for got, wanted in zip(outputs, wanted_outputs, strict=True):
            assert_same(got, wanted, device, tolerance)


def assert_conforms(module, *feeds, tolerance=FLOAT_TOLERANCE):
    """Each feed is the list of inputs for one call."""
    assert feeds
    content = write_tflite(module)
    assert_gives(content, feeds, run_litert(content, *feeds), tolerance)
