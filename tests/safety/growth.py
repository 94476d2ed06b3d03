"""A builder that grows a valid graph a move at a time, from the tensors made so far."""

import contextlib
from dataclasses import replace

import numpy as np

import interp
from interp.ops.planning import plan_operation
from interp.ops.registry import operator_of
from tests.conformance.harness import random_array

LARGEST_TENSOR = 150_000  # elements
CHANNELS = [1, 2, 3, 4, 5, 8, 8, 12, 16, 16, 17, 24, 32, 33, 48, 64, 72]


class Unsuitable(Exception):
    """The move does not apply to this tensor."""


class Growth(interp.Builder):
    """Each of its variants has other sizes for the inputs, and a move has to suit them all."""

    def __init__(self, rng, variant_count):
        super().__init__()
        self.rng = rng
        self.tensors = []
        self.variants = [{} for _ in range(variant_count)]
        self._rounded = set()

    def shapes_of(self, tensor):
        """In each variant."""
        return [variant.get(tensor, tensor).shape for variant in self.variants]

    def vary(self, tensor, shapes):
        for variant, shape in zip(self.variants, shapes, strict=True):
            variant[tensor] = replace(tensor, shape=shape)

    def varying_axes(self, tensor):
        sizes = zip(tensor.shape, *self.shapes_of(tensor))
        return frozenset(axis for axis, each in enumerate(sizes) if len(set(each)) > 1)

    def are_alike(self, tensor, other):
        return tensor.type == other.type and self.shapes_of(tensor) == self.shapes_of(other)

    def mark_dynamic_axes(self, tensors):
        for tensor in tensors:
            tensor.dynamic_axes = self.varying_axes(tensor)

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
        by_sample = tuple(n if axis in (0, x.rank - 1) else 1 for axis, n in enumerate(x.shape))
        shape = self.pick((), x.shape[-1:], x.shape[-1:], sparse, by_sample, x.shape)
        varying = self.varying_axes(x)
        if self.chance(0.4 if varying else 0.2):
            return self.follower(x, shape, quantization)
        fixed = [1 if axis in varying else n for axis, n in enumerate(shape, x.rank - len(shape))]
        return self.weights(fixed, x.dtype, quantization)

    def follower(self, x, shape, quantization):
        """A new input that mostly varies as `x` does. Either may be 1 where the other is not."""
        tensor, skipped = self.fresh(shape, x.dtype, quantization), x.rank - len(shape)
        varying = self.varying_axes(x)

        def size(axis, own, other):
            if axis not in varying or own != x.shape[axis]:
                return own
            return self.pick(other, other, other, 3 if other == 1 else 1)

        axes = range(skipped, x.rank)
        shapes = [tuple(map(size, axes, shape, each[skipped:])) for each in self.shapes_of(x)]
        if not tensor.is_constant:
            self.vary(tensor, shapes)
        return tensor

    def append(self, operation):
        operation.options = operator_of(operation).defaults | operation.options
        is_call = any(operation.subgraphs())
        for variant in () if is_call else self.variants:
            self.require(step := plan_operation(operation, variant))
            self._require_modest(step.operation.outputs)
        outputs = super().append(operation)
        if is_call:
            self._trust_declared_shapes(outputs)
        self._require_modest(outputs)
        has_floats = any(tensor.dtype.kind == "f" for tensor in outputs)
        rounds = has_floats and operation.kind not in _EXACT_IN_FLOAT
        if rounds or not self._rounded.isdisjoint(operation.operands):
            self._rounded.update(outputs)
        self.tensors += outputs
        return outputs

    def _require_modest(self, tensors):
        self.require(all(0 < tensor.size <= LARGEST_TENSOR for tensor in tensors))

    def _trust_declared_shapes(self, tensors):
        """Otherwise the builder would leave what follows a call unchecked until it runs."""
        self._inference._unknown.difference_update(tensors)
        for tensor in tensors:
            tensor.dynamic_axes, tensor.guessed_axes = frozenset(), None


_EXACT_IN_FLOAT = {
    *("DEQUANTIZE", "CAST", "RESHAPE", "TRANSPOSE", "PAD", "MIRROR_PAD", "STRIDED_SLICE"),
    *("CONCATENATION", "SPLIT", "GATHER", "TILE", "MAX_POOL_2D", "RELU", "ABS", "NEG"),
}
