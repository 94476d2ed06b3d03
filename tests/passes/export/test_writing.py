import numpy as np
import pytest

from interp.formats import read_model, write_tflite
from interp.ops.checking import check_module
from interp.passes import optimize
from interp.passes.export import writing
from interp.tools.optimize import optimize_model
from tests.conformance.harness import assert_same, run_litert
from tests.passes.nets import (
    assert_declines,
    assert_equivalent,
    assert_fires,
    build,
    cases,
    feeds_for,
    kinds,
    only,
    run,
)


def vectors(n, count, size=4):
    return [n.constant(np.abs(n.random(size).data)) for _ in range(count)]


def batch_norm(n, outputs, *operands, **options):
    return n.multi_op("BATCH_NORM", outputs, n.x(None, 4, 3, 4), *operands, **options)


every_normalization = cases(
    instance=lambda n: n.INSTANCE_NORM(n.x(None, 2, 3, 4), *vectors(n, 2), activation="TANH"),
    instance_by_sample=lambda n: n.INSTANCE_NORM(n.x(2, 2, 3, 4), None, n.x(2, 1, 1, 4)),
    instance_rank_3=lambda n: n.INSTANCE_NORM(n.x(2, 4, 4), *vectors(n, 2), epsilon=0.1),
    layer=lambda n: n.LAYER_NORM(n.x(None, 3, 4), n.random(3, 4), axis=1),
    rms=lambda n: n.RMS_NORM(n.x(None, 4), *vectors(n, 2)),
    group=lambda n: n.GROUP_NORM(n.x(None, 2, 3, 4), *vectors(n, 2), groups=2),
    group_first=lambda n: n.GROUP_NORM(n.x(2, 4, 3), *vectors(n, 2), groups=2, axis=1),
    group_dynamic=lambda n: n.GROUP_NORM(n.x(None, None, 3, 4), groups=2),
    stored=lambda n: batch_norm(n, 1, *vectors(n, 4), axis=1),
    large_mean=lambda n: batch_norm(n, 2, np.full(4, 1000, np.float32), *vectors(n, 1)),
    computed_statistics=lambda n: batch_norm(n, 1, n.x(4), *vectors(n, 1)),
    batch_statistics=lambda n: batch_norm(n, 2, None, None, *vectors(n, 2)),
    training=lambda n: batch_norm(n, 4, *vectors(n, 3), training=True, momentum=0.7),
)


def assert_litert_agrees(content, original):
    for feed in feeds_for(original):
        [results] = run_litert(content, feed)
        for got, expected in zip(results, run(original, feed).values(), strict=True):
            assert_same(got, expected)


@every_normalization
def test_decompose_normalizations(make):
    module = assert_fires(writing.decompose_normalizations, make)
    assert_litert_agrees(write_tflite(module), build(make))


@every_normalization
def test_wrap_normalizations(make):
    original = build(make)
    content = write_tflite(assert_fires(writing.wrap_normalizations, make, "STABLEHLO_COMPOSITE"))
    assert_litert_agrees(content, original)
    module = read_model(content)
    check_module(module)
    optimize(module)
    assert kinds(module) == kinds(original)
    assert_equivalent(module, original)


@pytest.mark.parametrize("sweep", [writing.decompose_normalizations, writing.wrap_normalizations])
def test_a_normalization_that_writes_state_stays(sweep):
    assert_declines(
        sweep, lambda n: batch_norm(n, 1, n.variable((4,)), n.variable((4,)), training=True)
    )


def test_a_normalization_of_unknown_shape_is_checked_before_it_is_spelled_out():
    module = build(lambda n: n.LAYER_NORM(n.CAST(n.WHERE(n.x(4), dtype=np.int64), dtype="f4")))
    [result] = only(writing.decompose_normalizations)(module).passes
    assert "out of range for rank 0" in result.refusals[0]


@pytest.mark.parametrize(("beta", "left"), [(1, "LOGISTIC MUL"), (1.7, "MUL LOGISTIC MUL")])
def test_decompose_swish(beta, left):
    assert_fires(writing.decompose_swish, lambda n: n.SWISH(n.x(9), beta=beta), left)


@cases(
    absent=lambda n: n.INSTANCE_NORM(n.x(2, 4, 3)),
    one_sample=lambda n: n.INSTANCE_NORM(n.x(1, 2, 3, 4), n.x(1, 1, 1, 4), 0.5),
    rms=lambda n: n.RMS_NORM(n.x(2, 4)),
)
def test_complete_circle_operands(make):
    assert_fires(writing.complete_circle_operands, make)
    content, _, own_operators = optimize_model(write_tflite(build(make)), circle=True)
    norm = read_model(content).main.operations[-1]
    assert [tensor.shape for tensor in norm.operands[1:]] in ([(4,)], [(4,), (4,)])
    assert b"interp." not in content
    assert not own_operators


@cases(
    complete=lambda n: n.INSTANCE_NORM(n.x(1, 2, 3, 4), *vectors(n, 2)),
    by_sample=lambda n: n.INSTANCE_NORM(n.x(4, 2, 3, 4), n.x(4, 1, 1, 1)),
    dynamic_samples=lambda n: n.INSTANCE_NORM(n.x(None, 2, 3, 4), n.x(None, 1, 1, 4)),
    rms_with_beta=lambda n: n.RMS_NORM(n.x(2, 4), None, n.random(4)),
)
def test_complete_circle_operands_declines(make):
    assert_declines(writing.complete_circle_operands, make)
