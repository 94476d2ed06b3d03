"""Counter-based generators, and the distributions that TensorFlow draws from them."""

import numpy as np

from cker.types import Array, Operand

_LOW = 2**32 - 1
_FACTORS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA
WORDS_PER_BLOCK = 4


def philox(key: int, stream: int, counter: int, blocks: int) -> Array:
    """Philox-4x32-10: four uint32 words for each counter. The arguments have 64 bits."""
    x, keys = [*_halves(_counters(counter, blocks)), *_halves(stream)], _halves(key)
    for _ in range(10):
        a, b = x[0] * _FACTORS[0], x[2] * _FACTORS[1]
        x = [b >> 32 ^ x[1] ^ keys[0], b & _LOW, a >> 32 ^ x[3] ^ keys[1], a & _LOW]
        keys = [(part + step) & _LOW for part, step in zip(keys, _KEY_STEPS)]
    return np.stack(x, axis=1).reshape(-1).astype(np.uint32)


def threefry(key: int, counter: int, blocks: int) -> Array:
    """Threefry-2x32-20: two uint32 words for each counter."""
    keys = _halves(key)
    keys.append(keys[0] ^ keys[1] ^ _PARITY)
    a, b = (x.astype(np.uint32) + k for x, k in zip(_halves(_counters(counter, blocks)), keys))
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            a = a + b
            b = (b << bits | b >> (32 - bits)) ^ a
        a, b = a + keys[group % 3], b + keys[(group + 1) % 3] + group
    return np.stack([a, b], axis=1).reshape(-1)


def random_bits(state: Array, *, words: int, use_threefry: bool) -> tuple[Array, Array]:
    """The next state, and the words. A state is a key, a counter and perhaps a Philox stream."""
    key, counter, stream = np.resize(state, 3).tolist()
    blocks = -(-words // (2 if use_threefry else WORDS_PER_BLOCK))
    bits = threefry(key, counter, blocks) if use_threefry else philox(key, stream, counter, blocks)
    following = state.copy()
    following[1:2] += blocks
    return following, bits[:words]


def _counters(first: int, count: int) -> Array:
    return np.arange(count, dtype=np.uint64) + first


def _halves(x: Operand) -> list[Operand]:
    return [x & _LOW, x >> 32]


def uniform(words: Array) -> Array:
    """A float32 in [0, 1) for each word."""
    return (words & (2**23 - 1)).astype(np.float32) * np.float32(2**-23)


def standard_normal(words: Array) -> Array:
    """Two values for each two words, by the Box-Muller transform."""
    first, second = uniform(words).reshape(-1, 2).T
    radius, angle = np.sqrt(-2 * np.log(np.maximum(first, 1e-7))), 2 * np.pi * second
    return np.stack([radius * np.sin(angle), radius * np.cos(angle)], axis=1).reshape(-1)


def multinomial(logits: Array, words: Array) -> Array:
    """A class for each of [batch, sample, 2] words. A logit that is not finite has no chance."""
    logits = np.where(np.isfinite(logits), logits, -np.inf).astype(np.float64)
    totals = np.nan_to_num(np.exp(logits - logits.max(axis=1, keepdims=True))).cumsum(axis=1)
    fractions = ((words[..., 0] & (2**20 - 1)) * 2.0**32 + words[..., 1]) * 2.0**-52
    rows = zip(totals, fractions * totals[:, -1:])
    return np.array([np.searchsorted(*row, side="right") for row in rows]).reshape(fractions.shape)
