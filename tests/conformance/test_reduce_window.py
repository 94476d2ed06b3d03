import numpy as np

from interp import Builder
from tests.conformance.single import cases, conforms, gives, plain_operand, refused, seeded, zeros


def body(kind, dtype):
    builder = Builder("body")
    return builder.graph(builder.op(kind, *(builder.input(name, (), dtype) for name in "ab")))


def operands(rng, dtype):
    shape = rng.integers(3, 8, rng.integers(1, 4))
    return plain_operand(rng, shape, dtype), plain_operand(rng, (), dtype)


@cases({"ADD MUL MAXIMUM MINIMUM": "float32 float64 int8 uint8 int16 int64", "ALL ANY": "bool"})
@seeded
def test_reduce_window(kind, dtype, rng):
    x, initial = operands(rng, dtype)
    conforms(
        "REDUCE_WINDOW", x, initial, *rng.integers(1, 3, (3, x.value.ndim)), reduce_function=kind
    )


@cases({"STABLEHLO_ADD STABLEHLO_MAXIMUM MUL": "float32 int32", "LOGICAL_OR": "bool"})
@seeded
def test_stablehlo_reduce_window(kind, dtype, rng):
    x, initial = operands(rng, dtype)
    names = "window_dimensions", "window_strides", "window_dilations", "base_dilations"
    options = {name: tuple(rng.integers(1, 3, x.value.ndim).tolist()) for name in names}
    options["padding"] = tuple(rng.integers(-1, 3, 2 * x.value.ndim).tolist())
    conforms(
        "STABLEHLO_REDUCE_WINDOW", x, initial, body_subgraph_index=body(kind, dtype), **options
    )


def test_a_window_too_large_to_unroll():
    x = plain_operand(np.random.default_rng(0), (20, 30), "float32")
    geometry = np.array([[9, 9], [2, 1], [1, 2]])
    conforms("REDUCE_WINDOW", x, 1.0, *geometry, reduce_function="ADD")


def test_a_window_larger_than_the_input_gives_nothing():
    geometry = np.array([[3], [1], [1]])
    gives(np.zeros(0, np.float32), "REDUCE_WINDOW", zeros(2), 0.0, *geometry, reduce_function="ADD")


def test_refusals():
    x, kind, adds = zeros(4), "STABLEHLO_REDUCE_WINDOW", body("ADD", np.float32)
    refused("must be positive", "REDUCE_WINDOW", x, 0.0, [2], [0], [1], reduce_function="ADD")
    refused("reduced with 'SUB'", kind, x, 0.0, body_subgraph_index=body("SUB", np.float32))
    refused("2 values for padding", kind, x, 0.0, body_subgraph_index=adds, padding=(1,))
    refused("padded input", kind, x, 0.0, body_subgraph_index=adds, padding=(0, 2**40))
    refused("one element", kind, x, [0.0, 0.0], body_subgraph_index=adds)
