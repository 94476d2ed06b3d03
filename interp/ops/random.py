"""Random operators. Given a seed, each run gives the numbers that LiteRT's does."""

import math
import os
from collections.abc import Sequence

import numpy as np

from cker import random
from interp.ir import Array
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Context, Deferred
from interp.ops.registry import operator
from interp.ops.resources import private_state

_SEEDS = {"seed": 0, "seed2": 0}
_DISTRIBUTIONS = {
    "RANDOM_UNIFORM": random.uniform,
    "RANDOM_STANDARD_NORMAL": random.standard_normal,
}
_STATE_SHAPES = {"DEFAULT": [(2,), (3,)], "PHILOX": [(2,), (3,)], "THREEFRY": [(2,)]}
# TensorFlow sets this many blocks aside for each class that it draws.
_BLOCKS_PER_DRAW = 512


@operator(*_DISTRIBUTIONS, inputs=("shape",), options=_SEEDS, types=("int32",), stateful=True)
def prepare_random(node: Node) -> Deferred:
    node.expect_rank(node.input("shape"), 1)
    node.expect_dtype(node.output, np.float32)
    shape = _sizes(node, "shape")
    size = math.prod(shape)
    blocks = -(-size // random.WORDS_PER_BLOCK)

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        words = _draw(context, node, blocks * random.WORDS_PER_BLOCK, blocks)
        return [_DISTRIBUTIONS[node.kind](words)[:size].reshape(shape)]

    return Deferred(run)


@operator(
    "MULTINOMIAL", inputs=("logits", "samples"), options=_SEEDS, types=("float32",), stateful=True
)
def prepare_multinomial(node: Node) -> Deferred:
    batch, classes = node.expect_rank(node.input("logits"), 2)
    if classes == 0:
        raise node.mismatch(node.input("logits"), "at least one class", "none")
    node.expect_rank(node.input("samples"), 0)
    node.expect_dtype(node.output, np.int32, np.int64)
    (samples,) = _sizes(node, "samples")
    blocks = batch * (samples + -samples % random.WORDS_PER_BLOCK) * _BLOCKS_PER_DRAW

    def run(context: Context, inputs: Arrays) -> Sequence[Array]:
        words = _draw(context, node, batch * samples * 2, blocks).reshape(batch, samples, 2)
        return [random.multinomial(inputs[0], words).astype(node.output.dtype)]

    return Deferred(run)


@operator(
    "STABLEHLO_RNG_BIT_GENERATOR",
    inputs=("state",),
    outputs=2,
    options={"algorithm": "DEFAULT"},
    types=("uint64",),
)
def prepare_bit_generator(node: Node) -> Computed:
    state, output, algorithm = node.input("state"), node.outputs[1], node.options["algorithm"]
    if algorithm not in _STATE_SHAPES:
        raise node.unsupported(f"the algorithm {algorithm!r} is not supported")
    node.expect_shape(state, *_STATE_SHAPES[algorithm])
    node.expect_dtype(output, np.int32, np.uint32, np.int64, np.uint64)
    words, use_threefry = output.nbytes // 4, algorithm == "THREEFRY"

    def generate(seed: Array) -> tuple[Array, Array]:
        following, bits = random.random_bits(seed, words=words, use_threefry=use_threefry)
        return following, bits.view(output.dtype).reshape(output.shape)

    return Computed((state.type, output.type), generate)


def _sizes(node: Node, role: str) -> tuple[int, ...]:
    sizes = node.integers(node.input(role))
    if min(sizes, default=0) < 0:
        raise node.mismatch(node.input(role), "no negative size", sizes)
    return sizes


def _draw(context: Context, node: Node, words: int, blocks: int) -> Array:
    """The next words of the node's stream, which then moves on by `blocks`."""
    seeds = np.array([node.options[name] for name in _SEEDS], np.int64).view(np.uint64)
    if not seeds.any():
        seeds = np.frombuffer(os.urandom(seeds.nbytes), np.uint64)
    state = private_state(context, node, np.append(seeds, np.uint64(0)))
    key, stream, position = state.tolist()
    state[2:] += np.uint64(blocks)
    return random.philox(key, stream, position, -(-words // random.WORDS_PER_BLOCK))[:words]
