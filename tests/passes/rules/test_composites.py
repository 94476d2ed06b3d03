from interp.ir import Operation, Tensor
from interp.passes.rules.composites import inline_composites
from tests.passes.nets import Net, assert_declines, assert_fires, kinds, rewritten


def composite(n, x, body, name="vendor.op"):
    inner = Net()
    graph = inner.graph(body(inner, inner.x(*(None if s < 0 else s for s in x.shape_signature))))
    output = Tensor("y", x.dtype, graph.outputs[0].shape)
    options = {"name": name, "decomposition_subgraph_index": graph}
    return n.append(Operation("STABLEHLO_COMPOSITE", [x], [output], options))[0]


def test_nested_composites_are_inlined_and_their_graphs_dropped():
    def outer(n, x):
        return n.EXP(composite(n, x, lambda n, x: n.ABS(x)))

    module = assert_fires(
        inline_composites, lambda n: n.NEG(composite(n, n.x(None, 3), outer)), "ABS EXP NEG"
    )
    assert len(module.graphs) == 1
    assert module.main.outputs[0].shape_signature == (-1, 3)


def test_the_decomposition_gives_the_meaning_whatever_the_name():
    module, _ = rewritten(lambda n: composite(n, n.x(2, 3), lambda n, x: n.ABS(x), "odml.rms_norm"))
    assert kinds(module) == ["ABS"]


def test_a_composite_with_state_stays():
    def body(n, x):
        return n.ADD(x, n.variable((3,)))

    assert_declines(inline_composites, lambda n: composite(n, n.x(3), body))
