"""Damaged `.pt2` and ONNX files, made from our own PyTorch modules."""

import json
import random

import onnx
import pytest
from google.protobuf import json_format

from interp.formats.archive import append_zip, read_zip
from interp.limits import Allowance
from tests.formats.mutants import json_mutant
from tests.importing.checks import normal
from tests.safety.isolation import assert_each_ends_well
from tests.safety.seeds import seeds
from tests.safety.trial import load_and_run

pytest.importorskip("torch", reason="needs the test-heavy extra")
from tests.importing.torch_modules import CASES, as_onnx, as_pt2, randomized

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]


UNREAD = {"metadata", "module_call_graph", "device", "layout", "requires_grad", "is_param"}


def without_unread(fields):
    """Damage to these would be wasted."""
    return {key: value for key, value in fields.items() if key not in UNREAD}


def pt2_mutants(content):
    files = read_zip(content, Allowance(len(content)))
    documents = {
        name: json.loads(data, object_hook=without_unread)
        for name, data in files.items()
        if name.endswith(".json")
    }

    def mutant(rng):
        changed = {name: json.dumps(d).encode() for name, d in json_mutant(documents, rng).items()}
        return append_zip(b"", files | changed)

    return mutant


def onnx_mutants(content):
    document = json_format.MessageToDict(onnx.load_model_from_string(content))

    def mutant(rng):
        try:
            model = json_format.ParseDict(json_mutant(document, rng), onnx.ModelProto())
        except json_format.ParseError, OverflowError:
            return mutant(rng)
        return model.SerializeToString()

    return mutant


@pytest.mark.parametrize(
    ("export", "mutants"), [(as_pt2, pt2_mutants), (as_onnx, onnx_mutants)], ids=["pt2", "onnx"]
)
def test_mutants_of_exported_modules(export, mutants):
    makers = {
        name: mutants(export(randomized(module), normal(*shape)))
        for name, (shape, module) in CASES.items()
    }

    def attempt(case):
        name, seed = case
        return load_and_run(makers[name](random.Random(seed)), seed)

    names = list(makers)
    cases = [(names[seed % len(names)], seed) for seed in seeds("INTERP_MUTANTS", 48)]
    outcomes = assert_each_ends_well(attempt, cases)
    assert outcomes["ran"] and outcomes["refused at load"]
