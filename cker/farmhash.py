"""FarmHash's 64-bit fingerprint, of many keys of one length at once."""

from typing import TypeAlias

import numpy as np

from cker.types import Array, Operand

_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MASK = 2**64 - 1
_Pair: TypeAlias = tuple[Operand, Operand]


def fingerprint(keys: Array) -> Array:
    """The uint64 hash of each row of a uint8 matrix. A row has at least 4 bytes."""
    length = keys.shape[1]
    result: Array = (
        _hash_long(keys) if length > 64 else _hash_short(keys, (_K2 + 2 * length) & _MASK)
    )
    return result


def _hash_short(keys: Array, factor: int) -> Operand:
    length = keys.shape[1]
    if length < 8:
        return _mix(length + (_word(keys, 0, 4) << 3), _word(keys, -4, 4), factor)
    if length <= 16:
        a, b = _word(keys, 0) + _K2, _word(keys, -8)
        return _mix(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    a, b = _word(keys, 0) * (_K1 if length <= 32 else _K2), _word(keys, 8)
    c, d = _word(keys, -8) * factor, _word(keys, -16) * _K2
    y = _rotate(a + b, 43) + _rotate(c, 30) + d
    z = _mix(y, a + _rotate(b + _K2, 18) + c, factor)
    if length <= 32:
        return z
    e, f = _word(keys, 16) * factor, _word(keys, 24)
    g, h = (y + _word(keys, -32)) * factor, (z + _word(keys, -24)) * factor
    return _mix(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _hash_long(keys: Array) -> Operand:
    """Absorb blocks of 64 bytes. The last is the key's last 64, and may overlap the one before."""
    length, zero = keys.shape[1], np.zeros(len(keys), np.uint64)
    seed = zero + 81
    x, y = seed * _K2 + _word(keys, 0), seed * _K1 + 113
    z = _fold(y * _K2 + 113) * _K2
    v: _Pair = (zero, zero)
    w: _Pair = (zero, zero)
    factor, weight = zero + _K1, 1
    for at in (*range(0, length - 64, 64), length - 64):
        if at == length - 64:
            factor, weight = _K1 + ((z & 0xFF) << 1), 9
            v = v[0] + w[0] + (length - 1) % 64, v[1]
            w = w[0] + (length - 1) % 64 + v[0], w[1]
        x = (_rotate(x + y + v[0] + _word(keys, at + 8), 37) * factor) ^ (w[1] * weight)
        y = (
            _rotate(y + v[1] + _word(keys, at + 48), 42) * factor
            + v[0] * weight
            + _word(keys, at + 40)
        )
        z = _rotate(z + w[0], 33) * factor
        v = _absorb(keys, at, v[1] * factor, x + w[0])
        w = _absorb(keys, at + 32, z + w[1], y + _word(keys, at + 16))
        x, z = z, x
    return _mix(_mix(v[0], w[0], factor) + _fold(y) * _K0 + z, _mix(v[1], w[1], factor) + x, factor)


def _absorb(keys: Array, at: int, a: Operand, b: Operand) -> _Pair:
    first, second, third, last = (_word(keys, at + offset) for offset in (0, 8, 16, 24))
    start = a + first
    total = start + second + third
    return total + last, _rotate(b + start + last, 21) + _rotate(total, 44) + start


def _word(keys: Array, at: int, width: int = 8) -> Operand:
    return keys[:, at:][:, :width].copy().view(f"<u{width}")[:, 0].astype(np.uint64)


def _rotate(x: Operand, bits: int) -> Operand:
    return (x >> bits) | (x << (64 - bits))


def _fold(x: Operand) -> Operand:
    return x ^ (x >> 47)


def _mix(u: Operand, v: Operand, factor: Operand) -> Operand:
    return _fold((v ^ _fold((u ^ v) * factor)) * factor) * factor
