"""Features for small text models: skip-grams and locality-sensitive hashes."""

from itertools import chain, zip_longest

import numpy as np

from cker import primitives
from cker.farmhash import fingerprint
from cker.types import Array, Namespace, Operand

_SPACED = b" ".join


def skip_grams(words: list[bytes], size: int, max_skip: int, shorter_too: bool) -> Array:
    """Every run of `size` words that skips at most `max_skip` words between neighbours."""
    # For each pattern of skips, the gram that starts at each word. They come out in reverse.
    patterns, pending = [], [(words, 1, 0)] if len(words) >= size else []
    while pending:
        grams, length, last = pending.pop()
        if length < size:
            for offset in range(last + 1, min(last + 2 + max_skip, len(words))):
                pending.append(([*map(_SPACED, zip(grams, words[offset:]))], length + 1, offset))
        if shorter_too or length == size:
            patterns.append(grams)
    grams = [*filter(None, chain.from_iterable(zip_longest(*patterns[::-1])))]
    return np.fromiter(grams, object, len(grams))


def project(
    seeds: Operand,
    items: Operand,
    weights: Operand = None,
    *,
    dense: bool,
    xp: Namespace = primitives,
) -> list[Operand]:
    """For each float32 seed, whether the weighted sum of the items' seeded hashes is positive.

    Unless it is `dense`, each row of these signs is one binary number, in a range of its own.
    """
    (rows, bits), count = seeds.shape, items.shape[0]
    if items.dtype == np.bool:
        items = items.astype(np.uint8)
    elif items.dtype.kind not in "iuf":
        stored = _as_bytes(items)
        items = stored[: len(stored) - len(stored) % count]
    items = xp.reshape(items, (count, -1))
    columns = [items[:, n] for n in range(items.shape[1])]
    pieces = [
        x.view(f"u{x.dtype.itemsize}") for x in (xp.reshape(seeds, (rows * bits, 1)), *columns)
    ]
    hashes = xp.fused(fingerprint, *pieces).view(np.int64).astype(np.float64)
    signs = xp.sum(hashes if weights is None else hashes * weights, axis=-1, keepdims=True) > 0
    if dense:
        return [signs]
    digits = xp.reshape(signs, (rows, bits)) * (1 << np.arange(bits)[::-1])
    return [xp.sum(digits, axis=-1, keepdims=True) + (np.arange(rows)[:, None] << bits)]


def _as_bytes(x: Array) -> Array:
    """A tensor as it is stored. Strings come after their count and their offsets."""
    if not x.dtype.hasobject:
        return x.reshape(-1).view(np.uint8)
    offsets = np.cumsum([4 * (x.size + 2), *map(len, x.flat)])
    return np.frombuffer(np.array([x.size, *offsets], "<i4").tobytes() + b"".join(x.flat), np.uint8)
