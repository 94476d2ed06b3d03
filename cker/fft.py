"""Real FFTs along the last axis, by way of a complex FFT of half the length.

Floats are transformed in float64. For int16 or int32, the length is a power of two and each step
rounds as KISS FFT's does: a stage divides by its radix, so a transform is scaled by 1 / length.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cker.indexing import interleaved, padded
from cker.types import Array, Namespace, Operand


@dataclass(frozen=True)
class Complex:
    real: Operand
    imaginary: Operand

    def __iter__(self) -> Iterator[Operand]:
        return iter((self.real, self.imaginary))

    def __getitem__(self, key: Any) -> Complex:
        return Complex(self.real[key], self.imaginary[key])

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imaginary + other.imaginary)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imaginary - other.imaginary)

    def __mul__(self, other: Complex) -> Complex:
        (a, b), (c, d) = self, other
        return Complex(a * c - b * d, a * d + b * c)

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imaginary)

    def map(self, function: Callable[[Operand], Operand]) -> Complex:
        return Complex(*map(function, self))


class Stage(NamedTuple):
    """It takes [frequencies, radix, sequences] to [radix, frequencies, sequences], by Stockham."""

    frequencies: int
    radix: int
    sequences: int


def stages(length: int) -> list[Stage]:
    """Of a power of two."""
    if length == 1:
        return []
    radix = min(length, 4)
    earlier = (each._replace(sequences=each.sequences * radix) for each in stages(length // radix))
    return [*earlier, Stage(length // radix, radix, 1)]


class Transform(NamedTuple):
    """The arithmetic of a transform of samples of some dtype. Its operands are `wide`."""

    dtype: np.dtype[Any]
    sign: int
    """Of the exponent."""

    @property
    def wide(self) -> np.dtype[Any]:
        return np.dtype(np.int64 if self._bits else np.float64)

    def complex_fft(self, z: Complex) -> Complex:
        *outer, length = z.real.shape
        if not self._bits:
            x = z.real + 1j * z.imaginary
            x = np.fft.fft(x) if self.sign < 0 else np.fft.ifft(x, norm="forward")
            return Complex(x.real, x.imag)
        for stage in stages(length):
            z = Complex(*(part.reshape(*outer, *stage) for part in z))
            parts = [z[..., n, :] for n in range(stage.radix)]
            results = self.butterfly(parts, self.twiddles(stage))
            z = Complex(*(np.concatenate(each, axis=-2) for each in zip(*results)))
        return z.map(lambda part: part.reshape(*outer, length))

    def butterfly(self, parts: Sequence[Complex], twiddles: Sequence[Complex]) -> list[Complex]:
        a, *others = (self.divide(part, len(parts)) for part in parts)
        turned = [self._round(part * twiddle) for part, twiddle in zip(others, twiddles)]
        if len(parts) == 2:
            return [self.wrap(a + turned[0]), self.wrap(a - turned[0])]
        b, c, d = turned
        real, imaginary = b - d if self.sign > 0 else d - b
        even, odd, across, quarter_turn = a + c, a - c, b + d, Complex(-imaginary, real)
        results = even + across, odd + quarter_turn, even - across, odd - quarter_turn
        return list(map(self.wrap, results))

    def twiddles(self, stage: Stage) -> list[Complex]:
        """For each part but the first, as [frequencies, 1]."""
        steps, length = np.arange(stage.frequencies)[:, None], stage.frequencies * stage.radix
        return [self.unit(2 * np.pi * (n * steps) / length) for n in range(1, stage.radix)]

    def untangle(self, ahead: Complex, behind: Complex, twiddle: Complex) -> list[Complex]:
        """Two mirrored bins, from what the even and the odd samples give to them, or back."""
        ahead, behind = self.divide(ahead, 2), self.divide(self.wrap(behind.conjugate()), 2)
        even = self.wrap(ahead + behind)
        odd = self.wrap(self._round(self.wrap(ahead - behind) * twiddle))
        results = [even + odd, (even - odd).conjugate()]
        if self.sign < 0:
            results = [z.map(lambda x: x >> 1 if self._bits else x * 0.5) for z in results]
        return list(map(self.wrap, results))

    def unit(self, angles: Array) -> Complex:
        z = Complex(np.cos(angles), np.sin(self.sign * angles))
        if not self._bits:
            return z
        return z.map(lambda x: np.floor(0.5 + self._one * x).astype(np.int64))

    def divide(self, z: Complex, divisor: int) -> Complex:
        """Only integers need that, to stay in range."""
        return self._round(z.map(lambda x: x * (self._one // divisor))) if self._bits else z

    def wrap(self, z: Complex) -> Complex:
        return z.map(lambda x: x.astype(self.dtype).astype(self.wide)) if self._bits else z

    def _round(self, z: Complex) -> Complex:
        return z.map(lambda x: (x + (1 << (self._bits - 1))) >> self._bits) if self._bits else z

    @property
    def _bits(self) -> int:
        """Of a fraction in fixed point. 0 for floats."""
        return 8 * self.dtype.itemsize - 1 if self.dtype.kind == "i" else 0

    @property
    def _one(self) -> int:
        return (1 << self._bits) - 1


def rfft(samples: Operand, length: int, xp: Namespace) -> Complex:
    """The `length // 2 + 1` bins of the samples, which are cut or padded with zeros."""
    transform = Transform(samples.dtype, -1)
    x = padded(samples, length, xp).astype(transform.wide)
    if length % 2:
        zeros = xp.broadcast_to(np.zeros(()), x.shape)
        bins: Complex = xp.complex_fft(transform, Complex(x, zeros))
        return bins[..., : length // 2 + 1]
    packed = xp.complex_fft(transform, Complex(x[..., 0::2], x[..., 1::2]))
    real, imaginary = transform.divide(packed[..., :1], 2)
    zero = xp.broadcast_to(np.zeros((), transform.wide), real.shape)
    first, last = Complex(real + imaginary, zero), Complex(real - imaginary, zero)
    return _joined([first, *_untangled(transform, packed, length // 2, xp), last], xp)


def irfft(bins: Complex, xp: Namespace) -> Operand:
    """The samples that have these bins."""
    transform, half = Transform(bins.real.dtype, 1), bins.real.shape[-1] - 1
    bins = bins.map(lambda part: part.astype(transform.wide))
    first, last = bins.real[..., :1], bins.real[..., half:]
    ends = transform.divide(transform.wrap(Complex(first + last, first - last)), 2)
    packed = xp.complex_fft(transform, _joined([ends, *_untangled(transform, bins, half, xp)], xp))
    if transform.wide.kind == "f":
        packed = packed.map(lambda part: part / (2 * half))
    return interleaved([part.astype(transform.dtype) for part in packed], xp)


def _untangled(transform: Transform, z: Complex, half: int, xp: Namespace) -> list[Complex]:
    """Bins 1 to `half - 1`, in two runs."""
    count = half // 2
    twiddles = transform.unit(np.pi * (np.arange(1, count + 1) / half + 0.5))
    ahead, behind = z[..., 1 : count + 1], z[..., half - count : half][..., ::-1]
    parts = xp.fused(_untangle, *ahead, *behind, *twiddles, transform=transform)
    return [Complex(*parts[:2])[..., : half - 1 - count], Complex(*parts[2:])[..., ::-1]]


def _untangle(*parts: Operand, transform: Transform, xp: Namespace) -> list[Operand]:
    rising, falling = transform.untangle(*map(Complex, parts[::2], parts[1::2]))
    return [*rising, *falling]


def _joined(runs: Sequence[Complex], xp: Namespace) -> Complex:
    return Complex(*(xp.concatenate(parts, axis=-1) for parts in zip(*runs)))
