"""Counter-based generators, and the distributions that TensorFlow draws from them.

A generator's state is a vector of uint64. Each counter gives a block of words.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cker import primitives
from cker.indexing import interleaved
from cker.types import Namespace, Operand

type Distribution = Callable[[Sequence[Operand], Namespace], Sequence[Operand]]
"""Turns a block's words into values, elementwise."""

_LOW = 2**32 - 1
_FACTORS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA
_PHILOX_WORDS, _THREEFRY_WORDS = 4, 2
# TensorFlow sets this many blocks aside for each class that it draws.
_BLOCKS_PER_DRAW = 512


def philox(counter: Operand, key: Operand, stream: Operand, xp: Namespace) -> list[Operand]:
    """Philox-4x32-10: four uint32 words for each counter."""
    x, keys = [*_halves(counter), *_halves(stream)], _halves(key)
    for _ in range(10):
        a, b = x[0] * _FACTORS[0], x[2] * _FACTORS[1]
        x = [b >> 32 ^ x[1] ^ keys[0], b & _LOW, a >> 32 ^ x[3] ^ keys[1], a & _LOW]
        keys = [(part + step) & _LOW for part, step in zip(keys, _KEY_STEPS)]
    return [word.astype(np.uint32) for word in x]


def threefry(counter: Operand, key: Operand, xp: Namespace) -> list[Operand]:
    """Threefry-2x32-20: two uint32 words for each counter."""
    keys = [half.astype(np.uint32) for half in _halves(key)]
    keys.append(keys[0] ^ keys[1] ^ _PARITY)
    a, b = (x.astype(np.uint32) + k for x, k in zip(_halves(counter), keys))
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = (b << bits | b >> (32 - bits)) ^ a
        a, b = a + keys[group % 3], b + keys[(group + 1) % 3] + group
    return [a, b]


def random_bits(
    state: Operand, *, count: int, itemsize: int, use_threefry: bool, xp: Namespace = primitives
) -> list[Operand]:
    """The next state, and the integers. A state is a key, a counter and perhaps a stream."""
    size = state.shape[0]
    key, counter, stream = (state[n % size :][:1] for n in range(3))
    blocks = -(-count * itemsize // 4 // (_THREEFRY_WORDS if use_threefry else _PHILOX_WORDS))
    counters = counter + np.arange(blocks, dtype=np.uint64)
    words = (
        xp.fused(threefry, counters, key)
        if use_threefry
        else xp.fused(philox, counters, key, stream)
    )
    values = _doubled(words) if itemsize == 8 else words
    return [_advanced(state, 1, blocks), interleaved(values, xp)[..., :count]]


def draw(
    _: Operand,
    state: Operand,
    *,
    count: int,
    distribution: Distribution,
    xp: Namespace = primitives,
) -> list[Operand]:
    """The values, and the next state. A state is a key, a stream and a counter."""
    blocks = -(-count // _PHILOX_WORDS)
    values = distribution(_words(state, blocks, xp), xp)
    return [interleaved(values, xp)[..., :count], _advanced(state, 2, blocks)]


def uniform(words: Sequence[Operand], xp: Namespace) -> list[Operand]:
    """A float32 in [0, 1) for each word."""
    return [(word & (2**23 - 1)).astype(np.float32) * np.float32(2**-23) for word in words]


def standard_normal(words: Sequence[Operand], xp: Namespace) -> list[Operand]:
    """Two values for each two words, by the Box-Muller transform."""
    fractions, values = uniform(words, xp), []
    for first, second in zip(fractions[::2], fractions[1::2]):
        radius, angle = xp.sqrt(-2 * xp.log(xp.maximum(first, 1e-7))), 2 * np.pi * second
        values += [radius * xp.sin(angle), radius * xp.cos(angle)]
    return values


def multinomial(
    logits: Operand, _: Operand, state: Operand, *, samples: int, xp: Namespace = primitives
) -> list[Operand]:
    """As `draw`, of classes for each row. A logit that is not finite has no chance."""
    batch, is_finite = logits.shape[0], xp.abs(logits) < np.inf
    logits = xp.where(is_finite, logits, -np.inf)
    gaps = logits.astype(np.float64) - xp.max(logits, axis=-1, keepdims=True)
    totals = xp.cumsum(xp.where(is_finite, xp.exp(gaps), 0), axis=-1)
    words = _words(state, -(-batch * samples // 2), xp)
    pairs = zip(words[::2], words[1::2])
    fractions = [((high & (2**20 - 1)) * 2.0**32 + low) * 2.0**-52 for high, low in pairs]
    drawn = xp.reshape(interleaved(fractions, xp)[..., : batch * samples], (batch, samples))
    reserved = batch * (samples + -samples % _PHILOX_WORDS) * _BLOCKS_PER_DRAW
    return [xp.count_up_to(totals, drawn * totals[..., -1:]), _advanced(state, 2, reserved)]


def _words(state: Operand, blocks: int, xp: Namespace) -> Sequence[Operand]:
    key, stream, counter = (state[n : n + 1] for n in range(3))
    words: list[Operand] = xp.fused(
        philox, counter + np.arange(blocks, dtype=np.uint64), key, stream
    )
    return words


def _advanced(state: Operand, position: int, blocks: int) -> Operand:
    """With so many added to the counter, which is at `position`."""
    return state + (np.arange(state.shape[0]) == position) * np.uint64(blocks)


def _halves(x: Operand) -> list[Operand]:
    return [x & _LOW, x >> 32]


def _doubled(words: Sequence[Operand]) -> list[Operand]:
    return [low | high.astype(np.uint64) << 32 for low, high in zip(words[::2], words[1::2])]
