import json

import numpy as np
import pytest

import interp
from tests.formats.archives import WEIGHTS, program, pt2_of


def test_weights_are_read_through_their_strides():
    model = interp.load(pt2_of(json.dumps(program()), stride=-1, offset=4), "reference")
    [y] = model.run(np.ones(5)).values()
    np.testing.assert_allclose(y, np.exp(WEIGHTS[::-1]) / np.exp(WEIGHTS).sum(), rtol=1e-5)


@pytest.mark.parametrize(
    "view",
    [{"weights": b""}, {"stride": 2**60}, {"offset": 1}, {"size": -1, "stride": 10**6}],
    ids=str,
)
def test_weights_cannot_reach_outside_their_data(view):
    with pytest.raises(interp.ModelError, match="'w' reaches outside its data"):
        interp.load(pt2_of(json.dumps(program()), **view))


@pytest.mark.parametrize("argument", [{}, {"as_none": True}, {"as_ints": [1]}], ids=str)
@pytest.mark.parametrize("position", [0, 1])
def test_an_argument_of_another_type_is_refused(position, argument):
    damaged = program()
    damaged["graph_module"]["graph"]["nodes"][1]["inputs"][position]["arg"] = argument
    with pytest.raises(interp.ModelError):
        interp.load(pt2_of(json.dumps(damaged)))


def test_an_operand_must_be_a_tensor():
    damaged = program()
    damaged["graph_module"]["graph"]["nodes"][0]["inputs"][1]["arg"] = {"as_tensor": []}
    with pytest.raises(interp.ModelError, match="is no tensor"):
        interp.load(pt2_of(json.dumps(damaged)))
