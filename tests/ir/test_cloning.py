from interp.ir.cloning import clone_graph, clone_module, clone_operation
from interp.ir.text import format_module, format_operation
from tests.ir.samples import chain, everything


def parts(module):
    return {part for g in module.graphs for part in (g, *g.operations, *g.tensors())}


def test_a_cloned_module_is_equal_and_shares_no_part():
    module = everything()
    clone = clone_module(module)
    assert format_module(clone, complete=True) == format_module(module, complete=True)
    assert not parts(clone) & parts(module)
    assert clone.signatures[0].graph is clone.main


def test_a_cloned_graph_calls_cloned_subgraphs():
    module = everything()
    [called] = clone_graph(module.main).operations[1].subgraphs()
    assert called is not module.graphs[1]


def test_a_cloned_operation_reads_the_same_tensors_and_writes_its_own():
    operation = chain().main.operations[0]
    clone = clone_operation(operation)
    assert format_operation(clone) == format_operation(operation)
    assert clone.inputs == operation.inputs
    assert clone.outputs != operation.outputs
    assert clone.options is not operation.options
