import pickle

import numpy as np
import pytest

import interp
from interp import Builder
from interp.formats import write_tflite
from interp.ir import Operation, Signature
from interp.ir.tensor import RESOURCE
from tests.conformance.harness import assert_same, random_inputs, run_litert
from tests.conformance.resources import (
    START,
    accumulator,
    assign,
    handle,
    initialized_by,
    initializer,
    read,
)


def kinds(model):
    return [operation.kind for graph in model.module.graphs for operation in graph.operations]


def assert_reads_remain(count, module):
    """So many reads are left as they were, and three runs give what they give without passes."""
    content, rng = write_tflite(module), np.random.default_rng(0)
    model, plain = interp.load(content), interp.load(content, "reference", optimize=False)
    assert kinds(model).count("READ_VARIABLE") == count
    for feed in (random_inputs(rng, module) for _ in range(3)):
        for got, expected in zip(model.run(*feed).values(), plain.run(*feed).values()):
            assert_same(got, expected)


def test_only_copies_are_left():
    model = interp.load(accumulator())
    assert kinds(model) == ["COPY_VARIABLE", "ADD", "COPY_VARIABLE", "COPY_VARIABLE"]
    assert_reads_remain(0, accumulator())


def test_a_pickled_model_still_shares_its_variables():
    model = interp.load(accumulator())
    model.run(START)
    copy = pickle.loads(pickle.dumps(model))
    copy.signature("add").run(x=2 * START)
    assert copy.signature("peek").run()["total"].tolist() == [3, 6]


def test_variables_may_be_swapped():
    builder = initialized_by(initializer(a=START, b=-START))
    a, b = read(builder, "a"), read(builder, "b")
    assign(builder, "a", b)
    assign(builder, "b", a)
    assert_reads_remain(0, builder.module(builder.op("NEG", a), read(builder, "a")))


def test_not_a_variable_that_grows_nor_one_that_follows_it():
    builder = initialized_by(initializer(growing=START, follower=START, steady=START))
    growing, follower, steady = (read(builder, name) for name in ("growing", "follower", "steady"))
    assign(builder, "growing", builder.op("CONCATENATION", growing, steady, axis=0))
    assign(builder, "follower", growing)
    assign(builder, "steady", builder.op("NEG", steady))
    assert_reads_remain(2, builder.module(follower))


def test_not_with_a_dynamic_axis():
    builder = initialized_by(initializer(v=START[:1]))
    before = read(builder, "v", (1,))
    assign(builder, "v", builder.input("x", (None,)))
    assert_reads_remain(1, builder.module(before))


def test_one_that_each_run_assigns_first_needs_no_initializer():
    builder = Builder()
    assign(builder, "v", builder.input("x", START.shape))
    assign(builder, "v", builder.op("NEG", read(builder, "v")))
    assert_reads_remain(0, builder.module(read(builder, "v")))


def test_not_if_another_signature_may_read_it_before_it_is_assigned():
    writer, reader = Builder("writer"), Builder("reader")
    assign(writer, "v", writer.input("x", START.shape))
    module = writer.module(read(writer, "v"))
    module.graphs.append(reader.graph(read(reader, "v")))
    assert_reads_remain(2, module)


def test_not_if_the_first_value_does_not_suit_the_readers():
    builder = initialized_by(initializer(v=np.zeros(3, np.float32)))
    x = builder.input("x", START.shape)
    assign(builder, "v", x)
    assert_reads_remain(1, builder.module(builder.op("ADD", read(builder, "v"), x)))


def test_not_with_a_random_first_value():
    start = Builder("initializer")
    assign(start, "v", start.op("RANDOM_UNIFORM", [2], dtype=np.float32, seed=1))
    builder = initialized_by(start.graph())
    assert_reads_remain(1, builder.module(read(builder, "v")))


def test_not_if_it_is_assigned_before_the_initializer_runs():
    builder = Builder()
    assign(builder, "v", builder.input("x", START.shape))
    builder.multi_op("CALL_ONCE", 0, init_subgraph_index=initializer(v=START))
    assert_reads_remain(1, builder.module(read(builder, "v")))


def test_not_if_a_signature_skips_the_initializer():
    module, careless = accumulator(), Builder()
    module.graphs.append(careless.graph(read(careless, "total")))
    module.signatures.append(Signature("careless", module.graphs[-1], {}, {"total": 0}))
    assert_reads_remain(3, module)


@pytest.mark.parametrize("passes_handle", [False, True])
def test_a_branch_may_use_it_unless_it_is_given_the_handle(passes_handle):
    branch, builder = Builder("branch"), initialized_by(initializer(v=START))
    own = branch.input("handle", (), RESOURCE) if passes_handle else handle(branch, "v")
    branch.multi_op("ASSIGN_VARIABLE", 0, own, branch.input("x", START.shape))
    graph, before = branch.graph(), read(builder, "v")
    inputs = [builder.input("flag", (), bool), *([handle(builder, "v")] if passes_handle else [])]
    options = {"then_subgraph_index": graph, "else_subgraph_index": graph}
    builder.append(Operation("IF", [*inputs, builder.input("x", START.shape)], [], options))
    assert_reads_remain(int(passes_handle), builder.module(before))


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_streaming_model_needs_no_resources(models, version):
    content = (models / "real" / f"microwakeword_{version}_okay_nabu_int8.tflite").read_bytes()
    model, rng = interp.load(content), np.random.default_rng(0)
    assert len(model.module.graphs) == 1
    assert {"CALL_ONCE", "VAR_HANDLE"}.isdisjoint(kinds(model))
    feeds = [random_inputs(rng, model.module) for _ in range(20)]
    for feed, [expected] in zip(feeds, run_litert(content, *feeds)):
        assert_same(*model.run(*feed).values(), expected)
