import numpy as np
import pytest

import interp
from interp.passes import optimize
from interp.passes.calls import graphs_with_unsure_inputs
from interp.passes.stages import OPTIMIZING
from tests.passes.nets import Net, build, kinds, rewritten


def conv_scale_relu(n):
    return n.RELU(n.MUL(n.conv(n.x(1, 4, 4, 2)), 3.0))


def test_the_report_has_every_pass_in_order_with_its_time_and_a_true_changed():
    module, report = rewritten(conv_scale_relu)
    assert [result.name for result in report.passes] == [each.name for each in OPTIMIZING]
    assert [result.name for result in report.passes if result.changed] == ["fuse"]
    assert all(result.seconds > 0 for result in report.passes)
    assert (report.operations_before, report.operations_after) == (3, 1)
    assert not optimize(module).changed


@pytest.mark.parametrize(
    ("skip", "left"), [("fuse", "CONV_2D MUL RELU"), ("fuse_activation", "CONV_2D RELU")]
)
def test_a_pass_or_a_rule_can_be_skipped(skip, left):
    module, _ = rewritten(conv_scale_relu, skip=[skip])
    assert kinds(module) == left.split()


def test_skipping_an_unknown_name_is_an_error():
    with pytest.raises(interp.InputError, match="no pass or rule 'fuze'; the passes are inline"):
        optimize(build(conv_scale_relu), skip=["fuze"])


def test_a_backend_can_veto_a_rewrite():
    def veto(name, operations):
        return any(operation.kind == "CONV_2D" for operation in operations)

    module, _ = rewritten(conv_scale_relu, veto=veto)
    assert kinds(module) == ["CONV_2D", "MUL"]


def loop(n, grow):
    """Two turns of a loop over a counter and a vector."""
    condition, body = Net(), Net()
    test = condition.LESS(condition.x(dtype=np.int32), 2)
    condition.x(2)
    count, vector = body.ADD(body.x(dtype=np.int32), 1), body.x(2)
    vector = body.CONCATENATION(vector, vector) if grow else vector
    graphs = {
        "cond_subgraph_index": condition.graph(test),
        "body_subgraph_index": body.graph(count, body.RELU(body.MUL(vector, 2.0))),
    }
    inputs = [n.constant(0), n.x(2)]
    outputs = [interp.ir.Tensor(f"y{i}", x.dtype, x.shape) for i, x in enumerate(inputs)]
    return n.append(interp.ir.Operation("WHILE", inputs, outputs, graphs))


@pytest.mark.parametrize("grow", [False, True])
def test_a_subgraph_is_rewritten_unless_its_shapes_may_change(grow):
    module, report = rewritten(lambda n: loop(n, grow))
    assert report.rewrites == ({} if grow else {"fuse_activation": 1})
    assert len(graphs_with_unsure_inputs(module)) == (2 if grow else 0)
