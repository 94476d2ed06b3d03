"""Random operators. Given a seed, each run gives the numbers that LiteRT's does."""

import math
import os
from collections.abc import Callable
from functools import partial

import numpy as np

from cker import random
from interp.ir import Array, TensorType
from interp.ops.movement import one_integer, sizes
from interp.ops.node import Node
from interp.ops.plan import Deferred, Plan, Traced
from interp.ops.registry import operator
from interp.ops.resources import private_state

_SEEDS = {"seed": 0, "seed2": 0}
_DISTRIBUTIONS = {
    "RANDOM_UNIFORM": random.uniform,
    "RANDOM_STANDARD_NORMAL": random.standard_normal,
}
_STATE_SHAPES = {"DEFAULT": [(2,), (3,)], "PHILOX": [(2,), (3,)], "THREEFRY": [(2,)]}
_STREAM = TensorType((3,), np.dtype(np.uint64))


@operator(*_DISTRIBUTIONS, inputs=("shape",), options=_SEEDS, types=("int32",), stateful=True)
def prepare_random(node: Node) -> Plan | Deferred:
    node.expect_dtype(node.output, np.float32)
    shape = sizes(node, node.input("shape"))
    kernel = partial(random.draw, count=math.prod(shape), distribution=_DISTRIBUTIONS[node.kind])
    return _drawing(node, TensorType(shape, node.output.dtype), kernel)


@operator(
    "MULTINOMIAL", inputs=("logits", "samples"), options=_SEEDS, types=("float32",), stateful=True
)
def prepare_multinomial(node: Node) -> Plan | Deferred:
    batch, classes = node.expect_rank(node.input("logits"), 2)
    if classes == 0:
        raise node.mismatch(node.input("logits"), "at least one class", "none")
    node.expect_rank(node.input("samples"), 0)
    node.expect_dtype(node.output, np.int32, np.int64)
    if (samples := one_integer(node, node.input("samples"))) < 0:
        raise node.mismatch(node.input("samples"), "no negative size", samples)
    kernel = partial(random.multinomial, samples=samples)
    return _drawing(node, TensorType((batch, samples), node.output.dtype), kernel)


@operator(
    "STABLEHLO_RNG_BIT_GENERATOR",
    inputs=("state",),
    outputs=2,
    options={"algorithm": "DEFAULT"},
    types=("uint64",),
)
def prepare_bit_generator(node: Node) -> Plan:
    state, output, algorithm = node.input("state"), node.outputs[1], node.options["algorithm"]
    if algorithm not in _STATE_SHAPES:
        raise node.unsupported(f"the algorithm {algorithm!r} is not supported")
    node.expect_shape(state, *_STATE_SHAPES[algorithm])
    node.expect_dtype(output, np.int32, np.uint32, np.int64, np.uint64)
    kernel = partial(
        random.random_bits,
        count=output.size,
        itemsize=output.dtype.itemsize,
        use_threefry=algorithm == "THREEFRY",
    )
    return Traced((state.type, output.type), kernel)


def _drawing(node: Node, output: TensorType, kernel: Callable[..., object]) -> Plan | Deferred:
    seeds = np.array([node.options[name] for name in _SEEDS], np.int64).view(np.uint64)

    def start() -> Array:
        key = seeds if seeds.any() else np.frombuffer(os.urandom(seeds.nbytes), np.uint64)
        return np.append(key, np.uint64(0))

    plan = Traced((output,), kernel, state=private_state(node, _STREAM, start))
    # Without a seed it is deferred, so that neither the cache nor an export can fix one.
    return plan if seeds.any() else Deferred(lambda _, drawn: drawn, plan)
