"""Build small graphs tersely, rewrite them, and check that they still give the same answers."""

import functools

import numpy as np
import pytest

import interp
from interp.ir import Quantization
from interp.ir.cloning import clone_module
from interp.ir.text import format_module
from interp.ir.verifier import verify
from interp.ops.checking import check_module
from interp.passes import Pass, Rule, optimize, run_passes
from tests.conformance.harness import assert_same, random_array

COARSE, FINE = Quantization.of(0.1, 3), Quantization.of(0.03, -5)
UNIT_STRIDES = {"stride_h": 1, "stride_w": 1}


class Net(interp.Builder):
    """`net.ADD(x, 1.0)` adds an operation."""

    def __init__(self):
        super().__init__()
        self._rng = np.random.default_rng(0)

    def __getattr__(self, kind):
        if not kind.isupper():
            raise AttributeError(kind)
        return functools.partial(self.op, kind)

    def op(self, kind, *inputs, activation=None, **options):
        if activation:
            options["fused_activation_function"] = activation
        return super().op(kind, *inputs, **options)

    def x(self, *shape, dtype=np.float32):
        quantization = COARSE if dtype == np.int8 else None
        return self.input(f"x{len(self._graph.inputs)}", shape, dtype, quantization)

    def random(self, *shape, dtype=np.float32):
        quantization = Quantization.of(0.01) if dtype == np.int8 else None
        values = random_array(self._rng, shape, dtype)
        return self.constant(np.maximum(values, -127) if quantization else values, quantization)

    def conv(self, x, channels=3, weights=np.float32, **options):
        filters = self.random(channels, 3, 3, x.shape[-1], dtype=weights)
        bias = self.random(channels) if x.dtype == np.float32 else np.arange(channels, dtype="i4")
        return self.CONV_2D(x, filters, bias, **{"padding": "SAME", **UNIT_STRIDES, **options})


def build(make):
    """The checked module of a function that takes a `Net` and returns one output or several."""
    net = Net()
    outputs = make(net)
    module = net.module(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
    check_module(module)
    return module


def cases(**makers):
    """Run a test once for each named graph, which it receives as `make`."""
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def kinds(module):
    return [operation.kind for operation in module.main.operations]


def feeds_for(module):
    """Inputs of the declared shapes, and again with every dynamic axis longer."""
    rng, inputs = np.random.default_rng(1), module.main.inputs
    for size in (1, 3) if any(x.dynamic_axes for x in inputs) else (1,):
        shapes = [[size if n < 0 else n for n in x.shape_signature] for x in inputs]
        arrays = [random_array(rng, shape, x.dtype) for x, shape in zip(inputs, shapes)]
        yield [array % 2 if array.dtype == np.int32 else array for array in arrays]


def run(module, feed):
    return interp.load(clone_module(module), backend="reference", optimize=False).run(*feed)


def assert_equivalent(module, original):
    for feed in feeds_for(original):
        got, expected = run(module, feed), run(original, feed)
        assert list(got) == list(expected)
        for name in expected:
            assert_same(got[name], expected[name], name)


def rewritten(make, apply=optimize, **settings):
    """The module and report after `apply`, once it is seen to be sound and to mean the same."""
    module = build(make)
    original = clone_module(module)
    report = apply(module, after_each=lambda module, _: verify(module), **settings)
    assert report.changed == (format_module(module) != format_module(original))
    assert_equivalent(module, original)
    return module, report


def only(*rules):
    """A pipeline of these rules or sweeps alone."""
    patterns = [each for each in rules if isinstance(each, Rule)]
    sweeps = [each for each in rules if each not in patterns]
    return functools.partial(run_passes, passes=[Pass("test", patterns, sweeps)])


def assert_fires(rule, make, leaving=None):
    module, report = rewritten(make, only(rule))
    assert report.changed, report.passes[0].refusals
    assert leaving is None or kinds(module) == leaving.split()
    return module


def assert_declines(rule, make):
    _, report = rewritten(make, only(rule))
    assert not report.changed
    assert not report.passes[0].refusals
