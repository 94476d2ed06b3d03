"""Inputs for when a user gives none."""

import numpy as np

from interp.api import Runner
from interp.ir import Array
from interp.runtime.ports import Port


def made_up_inputs(runner: Runner) -> tuple[Array, ...]:
    """Floats and quantised values are random. The rest, which may be indices or divisors, are 1."""
    return tuple(_made_up(port, seed) for seed, port in enumerate(runner.inputs))


def _made_up(port: Port, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    if port.dtype.kind == "f":
        return rng.random(port.shape).astype(port.dtype)
    if port.quantization and port.dtype.kind in "iu":
        limits = np.iinfo(port.dtype)
        return rng.integers(limits.min, limits.max, port.shape, port.dtype, endpoint=True)
    return np.full(port.shape, b"" if port.dtype.hasobject else 1, port.dtype)
