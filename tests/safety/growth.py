"""Random valid graphs, grown a move at a time from the tensors made so far."""

import contextlib

import numpy as np

import interp
from tests.conformance.harness import random_array

_LARGEST_TENSOR = 150_000  # elements
_SIDES = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 14, 17]
_LONG_SIDES = [16, 20, 28, 33, 47]
CHANNELS = [1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 33, 48, 64, 72]


class Unsuitable(Exception):
    """The move does not apply to this tensor."""


class Growth(interp.Builder):
    def __init__(self, rng):
        super().__init__()
        self.rng = rng
        self.tensors = []
        self._rounded = set()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def below(self, limit):
        return int(self.rng.integers(limit))

    def attempt(self, move, x):
        with contextlib.suppress(Unsuitable, interp.ModelError):
            move(self, x)

    def require(self, condition):
        if not condition:
            raise Unsuitable

    def require_exact(self, x):
        """For a move with a threshold, which would turn a rounding error into a wrong answer."""
        self.require(x not in self._rounded)

    def scale_for(self, dtype):
        """It spans about +-2, so that few results saturate. None for a type without a scale."""
        if dtype not in (np.int8, np.uint8, np.int16):
            return None
        limits = np.iinfo(dtype)
        scale = 4 * 2 ** self.rng.uniform(-1, 1) / (limits.max - limits.min)
        middle = (limits.max + limits.min) // 2 + self.below(60) - 30
        zero_point = 0 if dtype == np.int16 else self.pick(middle, middle, middle, limits.min)
        return interp.Quantization.of(scale, zero_point)

    def rescaled(self, kind, x, *others, **options):
        return self.op(kind, x, *others, quantization=self.scale_for(x.dtype), **options)

    def fresh(self, shape, dtype, quantization=None):
        """A new input."""
        name = f"x{len(self._graph.inputs)}"
        return self.input(name, shape, dtype, quantization or self.scale_for(dtype))

    def weights(self, shape, dtype, quantization=None):
        values = random_array(self.rng, shape, dtype)
        return self.constant(values, quantization or self.scale_for(dtype))

    def partner(self, x, same_scale=False):
        """An earlier tensor, an input or a constant, which broadcasts to `x`."""
        quantization = x.quantization if same_scale else None
        earlier = [
            tensor
            for tensor in self.tensors
            if (tensor.dtype, tensor.rank) == (x.dtype, x.rank)
            and all(n in (1, m) for n, m in zip(tensor.shape, x.shape))
            and not (same_scale and tensor.quantization != quantization)
        ]
        if earlier and self.chance(0.55):
            return self.pick(*earlier)
        sparse = tuple(self.pick(1, n) for n in x.shape)
        shape = self.pick((), x.shape[-1:], x.shape[-1:], sparse, x.shape)
        return (self.fresh if self.chance(0.2) else self.weights)(shape, x.dtype, quantization)

    def append(self, operation):
        outputs = super().append(operation)
        if operation.subgraphs():
            self._trust_declared_shapes(outputs)
        self.require(all(0 < tensor.size <= _LARGEST_TENSOR for tensor in outputs))
        has_floats = any(tensor.dtype.kind == "f" for tensor in outputs)
        rounds = has_floats and operation.kind not in _EXACT_IN_FLOAT
        if rounds or not self._rounded.isdisjoint(operation.operands):
            self._rounded.update(outputs)
        self.tensors += outputs
        return outputs

    def _trust_declared_shapes(self, tensors):
        """Otherwise the builder would leave what follows a call unchecked until it runs."""
        self._inference._unknown.difference_update(tensors)
        for tensor in tensors:
            tensor.dynamic_axes, tensor.guessed_axes = frozenset(), None


_EXACT_IN_FLOAT = {
    *("DEQUANTIZE", "CAST", "RESHAPE", "TRANSPOSE", "PAD", "MIRROR_PAD", "STRIDED_SLICE"),
    *("CONCATENATION", "SPLIT", "GATHER", "TILE", "MAX_POOL_2D", "RELU", "ABS", "NEG"),
}


def random_module(rng, moves):
    """`moves` maps each to its weight. Any axis of the first input may be marked dynamic."""
    growth = Growth(rng)
    pick = growth.pick
    sides = _LONG_SIDES if growth.chance(0.3) else _SIDES
    inner = [pick(*sides) for _ in range(pick(2, 2, 2, 2, 2, 2, 1, 1, 0, 3))]
    shape = (pick(1, 1, 1, 2, 3), *inner[:2], *(2 for _ in inner[2:]), pick(*CHANNELS[:13]))
    first = growth.fresh(shape, pick(*["float32", "int8"] * 4, "uint8", "uint8", "int16", "int32"))
    growth.tensors.append(first)
    # Each graph favours a few moves, so that runs of one kind, which fuse and pipeline, are common.
    weights = np.array(list(moves.values())) * rng.exponential(size=len(moves))
    length = pick(3, 5, 8, 12, 16)
    for move in rng.choice(list(moves), 20 * length, p=weights / weights.sum()):
        x = growth.tensors[-1] if growth.chance(0.8) else pick(*growth.tensors)
        growth.attempt(move, x)
        if len(growth.tensors) > length:
            break
    read = growth.graph().readers()
    outputs = [t for t in growth.tensors if t not in read or growth.chance(0.05)]
    outputs = outputs or growth.tensors[-1:]
    first.dynamic_axes = frozenset(pick((), (), (), (0,), (0,), range(first.rank - 1)))
    return growth.module(*outputs)
