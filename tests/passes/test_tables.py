import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import interp
from cker.hash_table import HashTable
from interp import Builder
from interp.formats import write_tflite
from interp.ir import Operation
from interp.ir.tensor import RESOURCE
from tests.conformance.declared import declared
from tests.conformance.resources import initialized_by

WORDS, NUMBERS = np.array([b"a", b"b", b"a"], object), np.int64([1, 2, 3])


def table(builder):
    options = {"table_id": 1, "key_dtype": WORDS.dtype, "value_dtype": NUMBERS.dtype}
    return builder.append(Operation("HASHTABLE", [], [declared((1,), RESOURCE)], options))[0]


def fill(builder, values=NUMBERS):
    builder.multi_op("HASHTABLE_IMPORT", 0, table(builder), WORDS, values)
    return builder


def search(builder, dtype=object):
    wanted = builder.input("wanted", (None,), dtype)
    found = builder.op("HASHTABLE_FIND", table(builder), wanted, np.int64([-1]), dtype=np.int64)
    size = builder.op("HASHTABLE_SIZE", table(builder), dtype=np.int64)
    return write_tflite(builder.module(found, size))


def answers(model, *inputs):
    return [array.tolist() for array in model.run(*inputs).values()]


def kinds(model):
    return {operation.kind for graph in model.module.graphs for operation in graph.operations}


@pytest.mark.parametrize("has_initializer", [False, True])
def test_a_table_of_constants_is_no_state(has_initializer):
    builder = initialized_by(fill(Builder("start")).graph()) if has_initializer else fill(Builder())
    content = search(fill(builder, -NUMBERS) if not has_initializer else builder)
    model = interp.load(content)
    assert kinds(model) == {"FIND_IN_CONSTANTS"}
    for each in (model, pickle.loads(pickle.dumps(model)), interp.load(content, optimize=False)):
        assert answers(each, ["b", "?", "a"]) == [[2, -1, 1], [2]]
        assert answers(each, ["a"]) == [[1], [2]]


def test_not_one_that_is_filled_from_an_input():
    builder = Builder()
    model = interp.load(search(fill(builder, builder.input("values", (3,), np.int64))))
    assert "HASHTABLE_FIND" in kinds(model)
    assert answers(model, NUMBERS, ["b"]) == answers(model, -NUMBERS, ["b"]) == [[2], [2]]


def test_keys_of_another_type_fail():
    with pytest.raises(interp.ExecutionError, match="of other types"):
        interp.load(search(fill(Builder()), np.int64)).run(NUMBERS)


@given(st.lists(st.integers(-9, 9)), st.lists(st.integers(-10, 10), min_size=33))
def test_many_integers_are_found_as_few_are(keys, wanted):
    values = np.array([b"%d" % position for position in range(len(keys))], object)
    found = HashTable(np.int64(keys), values).find(np.int64(wanted), np.array([b"?\0"], object))
    assert found.tolist() == [b"%d" % keys.index(x) if x in keys else b"?\0" for x in wanted]
