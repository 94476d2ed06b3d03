"""Small modules, made by hand so that they need no operator to be implemented."""

import numpy as np

from interp.ir import Graph, Module, Operation, Quantization, Signature, Tensor

FLOAT = np.dtype(np.float32)
HOSTILE = 'a\x1b[2J\n"b" \\ \u202e\x9b%~2'


def tensor(name, shape=(2,), dtype=FLOAT, **fields):
    return Tensor(name, np.dtype(dtype), shape, **fields)


def holding(constant):
    """A module whose output is the constant."""
    return Module([Graph(outputs=[constant])])


def single(kind, **options):
    x, y = tensor("x"), tensor("y")
    return Module([Graph("main", [x], [y], [Operation(kind, [x], [y], options)])])


def chain():
    """y = (x + k) * k"""
    x, t, y = tensor("x"), tensor("t"), tensor("y")
    k = Tensor.constant("k", np.float32([2, 3]))
    operations = [Operation("ADD", [x, k], [t], index=0), Operation("MUL", [t, k], [y], index=1)]
    return Module([Graph("main", [x], [y], operations)])


def calling(*callees):
    x, y = tensor("x"), tensor("y")
    call = Operation("STABLEHLO_CASE", [x], [y], {"branch_subgraph_indices": callees})
    return Graph("caller", [x], [y], [call])


def everything():
    """One of each thing that a module can hold."""
    inner = chain().main
    x = tensor(HOSTILE, (1, 2), "int8", quantization=Quantization.of(0.1, -3))
    x.dynamic_axes = frozenset({0})
    weights = Tensor.constant("w", np.int8([[1, -8], [7, 0]]), Quantization.of([0.5, 2], axis=1))
    weights.bits = 4
    blocks = Quantization(np.ones((2, 5), np.float32), np.ones((2, 5), np.int64), 1, 4)
    blocked = Tensor.constant("w", np.arange(40, dtype=np.int8).reshape(2, 20), blocks)
    words = Tensor.constant("", np.array([b"", b"\xff\x00"], object))
    odd = Tensor.constant("odd", np.float32([np.nan, -np.inf, -0.0, 1e-40]))
    state, y, z = tensor("state", is_variable=True), tensor("y", ()), tensor("y")
    operations = [
        Operation("FULLY_CONNECTED", [x, weights, None], [y], {"keep_num_dims": True}, version=5),
        Operation("CALL_ONCE", [], [], {"init_subgraph_index": inner}),
        Operation(f"CUSTOM:{HOSTILE}", [blocked, words, odd], [z, state], custom_data=b"\x01" * 20),
        Operation("OWN", [state], [], {"a b": (1, (2.5,)), "type": FLOAT, "text": HOSTILE}),
    ]
    operations[0].intermediates = [tensor("inner", (0,), "int16", quantization=Quantization.of(1))]
    main = Graph(HOSTILE, [x], [y, z, y], operations)
    signature = Signature(HOSTILE, main, {HOSTILE: 0}, {"first": 0, "z": 1, "again": 2})
    return Module([main, inner], [signature], HOSTILE, {"m": b"\x00\x01"}, {"labels.txt": b"a\nb"})
