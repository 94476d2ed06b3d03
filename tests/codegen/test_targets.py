"""The choice of a target, and the tilings of CPUs that this machine runs as plain IR."""

import ctypes
import platform
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from interp import Builder, Quantization
from interp.codegen import host
from interp.codegen.target import choose_target
from tests.codegen.test_graphs import random_network
from tests.codegen.test_requantize import every_sum
from tests.conformance import harness
from tests.conformance.harness import assert_conforms, random_inputs
from tests.conformance.single import seeded


@pytest.fixture
def on_arm(monkeypatch):
    """Pretends to be that system on AArch64, with these functions in its C library."""

    def choose(system, **functions):
        with monkeypatch.context() as patch:
            patch.delenv("INTERP_TARGET", raising=False)
            patch.setattr(platform, "machine", lambda: "arm64")
            patch.setattr(sys, "platform", system)
            patch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(**functions))
            host.host_features.cache_clear()
            return choose_target().name

    yield choose
    host.host_features.cache_clear()


@pytest.mark.parametrize(
    ("entries", "name"),
    [({}, "neon"), ({16: 1 << 20}, "neon-dotprod"), ({16: 1 << 20, 26: 1 << 13}, "neon-i8mm")],
)
def test_linux_reports_the_extensions(on_arm, entries, name):
    assert on_arm("linux", getauxval=lambda entry: entries.get(entry.value, 0)) == name


def test_macos_reports_the_extensions(on_arm):
    def sysctlbyname(key, answer, *_):
        answer._obj.value = key.endswith(b"FEAT_DotProd")

    assert on_arm("darwin", sysctlbyname=sysctlbyname) == "neon-dotprod"


@pytest.mark.parametrize("target", ["neon-i8mm", "helium", "dsp"])
def test_the_tilings_of_other_cpus(target, monkeypatch):
    monkeypatch.setattr(harness, "TESTED_TARGETS", [target])
    rng = np.random.default_rng(3)
    module = random_network(rng, "int8", (1, 7, 5, 8), depth=4)
    assert_conforms(module, random_inputs(rng, module))


@pytest.mark.parametrize("has_ties", [False, True])
@seeded
def test_a_microcontroller_rounds_every_sum_as_doubles_do(has_ties, rng):
    exponents = rng.uniform(-12, -1, 4)
    scales = Quantization.of(2 ** (exponents.round() if has_ties else exponents))
    builder, sums = Builder(), every_sum().reshape(-1, 2)
    x = builder.input("x", sums.shape, np.int8, Quantization.of(1.0))
    weights, bias = np.tile(np.int8([127, 1]), (4, 1)), rng.integers(-9999, 9999, 4, np.int32)
    operands = [builder.constant(values, scales) for values in (weights, bias)]
    target = Quantization.of(1.0, rng.integers(-128, 128))
    module = builder.module(builder.op("FULLY_CONNECTED", x, *operands, quantization=target))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(harness, "TESTED_TARGETS", ["dsp"])
        assert_conforms(module, [sums])
