import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import interp
from interp import Builder
from interp.formats import write_tflite
from interp.ir import Operation
from interp.ir.tensor import RESOURCE
from tests.conformance.declared import declared
from tests.conformance.harness import assert_conforms, assert_gives, every_backend
from tests.conformance.resources import (
    START,
    accumulator,
    assign,
    initialized_by,
    initializer,
    read,
)

WORDS, NUMBERS = np.array([b"a", b"bc", b"a"], object), np.int64([7, 2**40, 9])


def test_a_variable_lasts_between_runs():
    assert_conforms(accumulator(), [START], [3 * START], [START])


def test_signatures_share_variables():
    for name, model in every_backend(write_tflite(accumulator())):
        model.signature("add").run(x=START)
        assert model.signature("peek").run()["total"].tolist() == [2, 4], name


def test_a_variable_may_change_shape():
    builder = initialized_by(initializer(log=START))
    longer = builder.op("CONCATENATION", read(builder, "log", ()), builder.input("x", (1,)), axis=0)
    assign(builder, "log", longer)
    assert_conforms(builder.module(longer), [np.float32([3])], [np.float32([4])])


def test_reading_before_assigning_fails():
    builder = Builder()
    with pytest.raises(interp.ExecutionError, match="'v' is read before it is assigned"):
        interp.load(builder.module(read(builder, "v"))).run()


def table_lookup(keys, values, is_imported=True):
    builder = Builder()
    options = {"table_id": 3, "key_dtype": keys.dtype, "value_dtype": values.dtype}
    [table] = builder.append(Operation("HASHTABLE", [], [declared((1,), RESOURCE)], options))
    if is_imported:
        builder.multi_op("HASHTABLE_IMPORT", 0, table, keys, values)
    wanted = builder.input("keys", (3,), keys.dtype)
    found = builder.op("HASHTABLE_FIND", table, wanted, values[-1:], dtype=values.dtype)
    return builder.module(found, builder.op("HASHTABLE_SIZE", table, dtype=np.int64))


@pytest.mark.parametrize(
    ("keys", "values", "wanted"),
    [
        (WORDS, NUMBERS, np.array([b"bc", b"?", b"a"], object)),
        (NUMBERS, WORDS, np.int64([2**40, 0, 7])),
    ],
)
def test_hash_table(keys, values, wanted):
    content = write_tflite(table_lookup(keys, values))
    oracle = Interpreter(model_content=content)  # the reference resolver has no hash tables
    oracle.allocate_tensors()
    oracle.set_tensor(oracle.get_input_details()[0]["index"], wanted)
    oracle.invoke()
    expected = [oracle.get_tensor(detail["index"]) for detail in oracle.get_output_details()]
    assert_gives(content, [[wanted]] * 2, [expected] * 2)


def test_searching_before_importing_fails():
    with pytest.raises(interp.ExecutionError, match="before anything is imported"):
        interp.load(table_lookup(NUMBERS, WORDS, is_imported=False)).run(NUMBERS)
