import numpy as np
import pytest

from interp.errors import ModelError
from interp.ir import Module, Quantization, Signature
from interp.ir.verifier import verify
from tests.ir.samples import calling, chain, everything, tensor


def refuses(module, message):
    with pytest.raises(ModelError, match=message):
        verify(module)


def test_accepts_a_sound_module():
    assert verify(everything()) is None


def test_operations_out_of_order():
    module = chain()
    module.main.operations.reverse()
    refuses(module, "subgraph 0: MUL #1 reads 't', before ADD #0 writes it")


def test_a_cycle():
    module = chain()
    module.main.operations[0].inputs[0] = module.main.outputs[0]
    refuses(module, "there is a cycle")


def test_tensors_that_nothing_writes():
    module = chain()
    module.main.outputs.append(tensor("lost"))
    refuses(module, "output 'lost' is never written")
    module.main.inputs.clear()
    refuses(module, "ADD #0 reads 'x', which has no data")


@pytest.mark.parametrize(
    ("name", "cause"), [("t", "ADD #0 writes too"), ("x", "is an input"), ("k", ".* a constant")]
)
def test_a_second_write(name, cause):
    module = chain()
    module.main.operations[1].outputs = [x for x in module.main.tensors() if x.name == name]
    refuses(module, f"MUL #1 writes '{name}', which {cause}")


def test_an_input_listed_twice():
    module = chain()
    module.main.inputs *= 2
    refuses(module, "input 'x' is listed twice")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"shape": (-2,)}, "negative size"),
        ({"dynamic_axes": frozenset({1})}, "dynamic axes"),
        ({"data": np.zeros(3, np.int8)}, r"its data is int8 \(3,\)"),
        ({"quantization": Quantization.of([1, 1, 1])}, "do not suit axis 0"),
        ({"quantization": Quantization.of([1, 1], axis=1)}, "axis 1 is out of range"),
        ({"quantization": Quantization.of(np.nan)}, "not finite"),
        ({"quantization": Quantization(np.ones(2), np.ones(1))}, "2 scales and 1 zero points"),
        ({"quantization": Quantization(np.ones(1), np.ones(1), 0, 3)}, "do not suit axis 0"),
    ],
)
def test_a_bad_tensor(fields, message):
    module = chain()
    module.main.inputs.append(tensor("bad", dtype="int8", **fields))
    refuses(module, f"tensor 'bad': .*{message}")


def test_recursive_and_missing_subgraphs():
    first = calling()
    second = calling(first)
    refuses(Module([second]), "not in the module")
    first.operations[0].options["branch_subgraph_indices"] = (second,)
    refuses(Module([first, second]), "is recursive")


@pytest.mark.parametrize(("depth", "calls", "message"), [(40, 1, "nest"), (25, 2, "operations")])
def test_calls_beyond_the_limits(depth, calls, message):
    graphs = [calling()]
    for _ in range(depth):
        graphs.append(calling(*[graphs[-1]] * calls))
    refuses(Module(graphs[::-1]), message)


def test_bad_signatures():
    module = chain()
    module.signatures = [Signature("key", module.main, {"x": 0}, {"y": 0})] * 2
    refuses(module, "two signatures")
    module.signatures = [Signature("key", module.main, {"x": 1}, {})]
    refuses(module, "signature 'key' refers to")
