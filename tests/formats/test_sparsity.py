import numpy as np
import pytest

from interp.errors import ModelError
from interp.formats import read_model
from interp.ir import Graph, Module, Operation, Tensor
from tests.conformance.harness import run_litert
from tests.formats.records import file_of, records_of, tensor_record
from tests.ir.samples import tensor


def dense(size):
    return {"format": "DENSE", "dense_size": size}


def compressed(segments, indices):
    return {
        "format": "SPARSE_CSR",
        "array_segments": ("Int32Vector", {"values": segments}),
        "array_indices": ("Uint16Vector", {"values": indices}),
    }


def sparse_file(count, order, block_map, levels, shape=(4, 6)):
    k, y = Tensor.constant("k", np.arange(1, count + 1, dtype=np.float32)), tensor("y", shape)
    model = records_of(Module([Graph("main", [], [y], [Operation("DENSIFY", [k], [y])])]))
    sparsity = {"traversal_order": order, "block_map": block_map, "dim_metadata": levels}
    tensor_record(model).update(shape=shape, sparsity=sparsity)
    return file_of(model)


@pytest.mark.parametrize(
    "layout",
    [
        (3, [0, 1], [], [dense(4), compressed([0, 2, 2, 2, 3], [0, 5, 1])]),
        (3, [0, 1], [], [compressed([0, 2], [1, 3]), compressed([0, 1, 3], [4, 0, 2])]),
        (8, [1, 0], [], [compressed([0, 2], [1, 5]), dense(4)]),
        (6, [0, 1, 2], [1], [dense(4), compressed([0, 1, 1, 2, 2], [1, 0]), dense(3)]),
        (12, [0, 1, 2, 3], [0, 1], [dense(2), compressed([0, 1, 2], [1, 0]), dense(2), dense(3)]),
    ],
)
def test_layouts_agree_with_litert(layout):
    content = sparse_file(*layout)
    data = read_model(content).main.operations[0].inputs[0].data
    np.testing.assert_array_equal(data, run_litert(content, [])[0][0])


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ((1, [0, 0], [], [dense(4), dense(6)]), "traversal order"),
        ((1, [0, 1], [], [dense(4), dense(7)]), "size 7 should be 6"),
        ((1, [0, 1, 2], [1], [dense(4), dense(1), dense(4)]), "blocks of 4"),
        ((6, [0, 1], [], [compressed([0, 1], [4]), dense(6)]), "indices do not fit"),
        ((6, [0, 1], [], [compressed([0, 2], [1]), dense(6)]), "segments"),
        ((5, [0, 1], [], [compressed([0, 1], [1]), dense(6)]), "takes 24 bytes"),
        ((1, [0, 1], [], [dense(2**20)] * 2, (2**20, 2**20)), "more than the limit"),
    ],
)
def test_bad_layouts(layout, message):
    with pytest.raises(ModelError, match=f"tensor 0 'k': .*{message}"):
        read_model(sparse_file(*layout))
