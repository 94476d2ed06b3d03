"""Features for small text models: skip-grams and locality-sensitive hashes."""

from collections.abc import Iterator

import numpy as np

from cker.farmhash import fingerprint
from cker.types import Array


def skip_grams(sentence: bytes, *, size: int, max_skip: int, shorter_too: bool) -> Array:
    """Every run of `size` words that skips at most `max_skip` words between neighbours."""
    words = sentence.split()

    def grams_from(gram: tuple[int, ...], following: range) -> Iterator[bytes]:
        for word in following if len(gram) < size else ():
            yield from grams_from(
                (*gram, word), range(word + 1, min(word + 2 + max_skip, len(words)))
            )
        if gram and (shorter_too or len(gram) == size):
            yield b" ".join(words[i] for i in gram)

    return np.array(list(grams_from((), range(len(words)))) if len(words) >= size else [], object)


def hash_signs(seeds: Array, items: Array, weights: Array | None) -> Array:
    """For each float32 seed, whether the weighted sum of the items' seeded hashes is positive."""
    seed_bytes = seeds.reshape(-1, 1).view(np.uint8)
    stored = _as_bytes(items)
    item_bytes = stored[: len(stored) - len(stored) % len(items)]
    rows = np.tile(item_bytes.reshape(len(items), -1), (len(seed_bytes), 1))
    keys = np.hstack([seed_bytes.repeat(len(items), axis=0), rows])
    hashes = fingerprint(keys).view(np.int64).reshape(*seeds.shape, len(items)).astype(np.float64)
    signs: Array = (hashes if weights is None else hashes * weights).sum(axis=-1) > 0
    return signs


def hash_buckets(signs: Array) -> Array:
    """Each row of signs as a binary number, in a range of its own."""
    rows, bits = signs.shape
    buckets: Array = signs @ (1 << np.arange(bits)[::-1]) + (np.arange(rows) << bits)
    return buckets


def _as_bytes(x: Array) -> Array:
    """A tensor as it is stored. Strings come after their count and their offsets."""
    if not x.dtype.hasobject:
        return x.reshape(-1).view(np.uint8)
    offsets = np.cumsum([4 * (x.size + 2), *map(len, x.flat)])
    return np.frombuffer(np.array([x.size, *offsets], "<i4").tobytes() + b"".join(x.flat), np.uint8)
