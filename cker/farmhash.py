"""FarmHash's 64-bit fingerprint, of many keys of one length at once."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from cker.types import Namespace, Operand

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MASK = 2**64 - 1
type _Pair = tuple[Operand, Operand]


class _Key:
    """Bytes, given as unsigned pieces that follow one another in little-endian order."""

    def __init__(self, pieces: Sequence[Operand]) -> None:
        self._pieces = pieces
        *self._starts, self.length = accumulate((x.dtype.itemsize for x in pieces), initial=0)

    def word(self, at: int, width: int = 8) -> Operand:
        """So many bytes as a uint64. A negative position counts from the end."""
        at, word = at % self.length, 0
        for n in range(bisect_right(self._starts, at) - 1, bisect_left(self._starts, at + width)):
            piece, bits = self._pieces[n].astype(np.uint64), 8 * (self._starts[n] - at)
            word = word | (piece << bits if bits >= 0 else piece >> -bits)
        return word & (2 ** (8 * width) - 1)


def fingerprint(*pieces: Operand, xp: Namespace = np) -> Operand:
    """The uint64 hash of each key, elementwise. A key has at least 4 bytes."""
    key = _Key(pieces)
    return _hash_long(key) if key.length > 64 else _hash_short(key, (_K2 + 2 * key.length) & _MASK)


def _hash_short(key: _Key, factor: int) -> Operand:
    length = key.length
    if length < 8:
        return _mix(length + (key.word(0, 4) << 3), key.word(-4, 4), factor)
    if length <= 16:
        a, b = key.word(0) + _K2, key.word(-8)
        return _mix(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    a, b = key.word(0) * (_K1 if length <= 32 else _K2), key.word(8)
    c, d = key.word(-8) * factor, key.word(-16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _mix(y, a + _rotate(b + _K2, 18) + c, factor)
    if length <= 32:
        return z
    e, f = key.word(16) * factor, key.word(24)
    g, h = (y + key.word(-32)) * factor, (z + key.word(-24)) * factor
    return _mix(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _hash_long(key: _Key) -> Operand:
    """Absorb blocks of 64 bytes. The last is the key's last 64, and may overlap the one before."""
    length, zero = key.length, key.word(0) & 0
    seed = zero + 81
    x, y = seed * _K2 + key.word(0), seed * _K1 + 113
    z = _fold(y * _K2 + 113) * _K2
    v: _Pair = (zero, zero)
    w: _Pair = (zero, zero)
    factor, weight = zero + _K1, 1
    for at in (*range(0, length - 64, 64), length - 64):
        if at == length - 64:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            v = v[0] + w[0] + (length - 1) % 64, v[1]
            w = w[0] + (length - 1) % 64 + v[0], w[1]
        x = (_rotate(x + y + v[0] + key.word(at + 8), 37) * factor) ^ (w[1] * weight)
        y = _rotate(y + v[1] + key.word(at + 48), 42) * factor + v[0] * weight + key.word(at + 40)
        z = _rotate(z + w[0], 33) * factor
        v = _absorb(key, at, v[1] * factor, x + w[0])
        w = _absorb(key, at + 32, z + w[1], y + key.word(at + 16))
        x, z = z, x
    return _mix(_mix(v[0], w[0], factor) + _fold(y) * _K0 + z, _mix(v[1], w[1], factor) + x, factor)


def _absorb(key: _Key, at: int, a: Operand, b: Operand) -> _Pair:
    first, second, third, last = (key.word(at + offset) for offset in (0, 8, 16, 24))
    start = a + first
    total = start + second + third
    return total + last, _rotate(b + start + last, 21) + _rotate(total, 44) + start


def _rotate(x: Operand, bits: int) -> Operand:
    return (x >> bits) | (x << (64 - bits))


def _fold(x: Operand) -> Operand:
    return x ^ (x >> 47)


def _mix(u: Operand, v: Operand, factor: Operand) -> Operand:
    return _fold((v ^ _fold((u ^ v) * factor)) * factor) * factor
