import _thread
import threading

import numpy as np
import pytest

import interp
from interp import Builder
from interp.ir import Operation
from tests.conformance.declared import declared
from tests.conformance.harness import assert_conforms, assert_gives

X = np.float32([1, 2, 3])


def subgraph(compute, *types):
    """A graph of `compute(builder, *inputs)`, which returns a list of tensors."""
    builder = Builder("inner")
    inputs = [builder.input("", shape, dtype) for shape, dtype in types]
    return builder.graph(*compute(builder, *inputs))


def unary(kind):
    return subgraph(lambda builder, x: [builder.op(kind, x)], (X.shape, X.dtype))


def doubled(builder, x):
    return builder.op("CONCATENATION", x, x, axis=0)


def choice(kind, selector_type, **branches):
    builder = Builder()
    selector, x = builder.input("which", (1,), selector_type), builder.input("x", X.shape)
    [y] = builder.append(Operation(kind, [selector, x], [declared(X.shape)], branches))
    return builder.module(builder.op("NEG", y))


def test_the_branches_of_if_may_differ_in_shape():
    longer = subgraph(lambda builder, x: [doubled(builder, x)], (X.shape, X.dtype))
    module = choice("IF", bool, then_subgraph_index=longer, else_subgraph_index=unary("SQUARE"))
    assert_conforms(module, *([np.array([flag]), X] for flag in (True, False, True)))


def test_case_takes_its_last_branch_when_out_of_range():
    branches = tuple(map(unary, ("NEG", "SQUARE", "ABS")))
    module = choice("STABLEHLO_CASE", np.int32, branch_subgraph_indices=branches)
    feeds = [[np.int32([index]), X] for index in (0, 1, 2, 3, -2)]
    assert_gives(module, feeds, [[X], [-X * X], [-X], [-X], [-X]])


def test_a_branch_must_give_the_declared_types():
    wrong = subgraph(lambda builder, x: [builder.op("LESS", x, x)], (X.shape, X.dtype))
    with pytest.raises(interp.ModelError, match=r"expected \(float32\), found \(bool\)"):
        choice("IF", bool, then_subgraph_index=wrong, else_subgraph_index=unary("NEG"))


def countdown(step, update):
    """Applies `update` until a counter, which falls by `step`, reaches zero."""
    types = ((), np.int32), ((None,), np.float32)
    options = {
        "cond_subgraph_index": subgraph(lambda b, n, x: [b.op("GREATER", n, 0)], *types),
        "body_subgraph_index": subgraph(
            lambda b, n, x: [b.op("SUB", n, step), update(b, x)], *types
        ),
    }
    builder = Builder()
    inputs = [builder.input("count", (), np.int32), builder.input("x", X.shape)]
    outputs = [declared((), np.int32), declared(X.shape)]
    return builder.module(*builder.append(Operation("WHILE", inputs, outputs, options)))


@pytest.mark.parametrize("update", [doubled, lambda builder, x: builder.op("ADD", x, x)])
def test_while(update):
    assert_conforms(countdown(1, update), *([np.array(n, np.int32), X] for n in (3, 0, 1)))


def test_an_endless_loop_can_be_interrupted():
    model = interp.load(countdown(0, lambda builder, x: x))
    model.run(0, X)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        model.run(1, X)
    assert model.run(0, X)["output_1"].tolist() == X.tolist()


def test_a_composite_runs_its_decomposition():
    builder = Builder()
    y = builder.op(
        "STABLEHLO_COMPOSITE",
        builder.input("x", X.shape),
        name="example.square",
        decomposition_subgraph_index=unary("SQUARE"),
    )
    assert_gives(builder.module(y), [[X]], [[X * X]])
