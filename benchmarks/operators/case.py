"""How a case is written: `single("ADD", Fed(shape, "int8"), Fixed((), "int8"), form="scalar")`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from interp.ir import Array, Module, Operation, Quantization, Shape, Tensor
from interp.ops.builder import Builder

type Size = Callable[[Any, Any], Any]
"""`size(small, large)` is whichever of the two applies."""

SIZES: dict[str, Size] = {"small": lambda small, _: small, "large": lambda _, large: large}

# Each spans about -4 to 4.
QUANTIZATIONS = {
    "int8": Quantization.of(0.031, -3),
    "uint8": Quantization.of(0.031, 125),
    "int16": Quantization.of(0.00012),
}


class Case(NamedTuple):
    name: str
    """The operator's kind, then what tells this case from its others."""
    build: Callable[[np.random.Generator], tuple[Module, list[Array]]]
    """Makes the model and its inputs."""
    comparable: bool = True
    """False if LiteRT's answer is random, or differs from ours on purpose."""


@dataclass(frozen=True)
class Fed:
    """An input of the model. It is made only when its case runs."""

    shape: Shape
    dtype: Any = "float32"
    span: tuple[float, float] | None = None
    """The values' bounds, both included. By default -2 to 2, or all that 8 or 16 bits hold."""
    quantization: Quantization | bool = True
    """True is the dtype's usual one, if it has any."""
    values: Callable[[np.random.Generator], Any] | None = None
    """Makes the values, where uniform ones will not do."""

    def array(self, rng: np.random.Generator) -> Array:
        dtype = np.dtype(self.dtype)
        if self.values:
            return np.asarray(self.values(rng), dtype).reshape(self.shape)
        if dtype.kind == "b":
            return np.asarray(rng.random(self.shape) < 0.5)
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            span = self.span or (max(limits.min, -(2**15)), min(limits.max, 2**15 - 1))
            return np.asarray(rng.integers(*span, self.shape, dtype, endpoint=True))
        real, imaginary = rng.uniform(*self.span or (-2, 2), (2, *self.shape))
        return np.asarray(real + 1j * imaginary if dtype.kind == "c" else real, dtype)

    def tensor(self, builder: Builder, rng: np.random.Generator, feed: list[Array]) -> Tensor:
        feed.append(self.array(rng))
        return builder.input(f"x{len(feed)}", self.shape, self.dtype, self._quantization())

    def _quantization(self) -> Quantization | None:
        if self.quantization is True:
            return QUANTIZATIONS.get(np.dtype(self.dtype).name)
        return self.quantization or None


class Fixed(Fed):
    """A constant, such as weights."""

    def tensor(self, builder: Builder, rng: np.random.Generator, feed: list[Array]) -> Tensor:
        return builder.constant(self.array(rng), self._quantization())


class Variable(Fed):
    """State that the operator keeps from run to run."""

    def tensor(self, builder: Builder, rng: np.random.Generator, feed: list[Array]) -> Tensor:
        return builder.variable(self.shape, self.dtype, self._quantization())


def single(
    kind: str,
    *operands: Any,
    form: str = "",
    outputs: int | tuple[str, ...] = 1,
    comparable: bool = True,
    **options: Any,
) -> Case:
    """A model of one operation, named by its kind, its first input's dtype and `form`.

    `outputs` is a count, or a dtype for each. The rest is as `Builder.multi_op` takes it.
    """

    def build(rng: np.random.Generator) -> tuple[Module, list[Array]]:
        builder, feed = Builder(), list[Array]()
        inputs = [x.tensor(builder, rng, feed) if isinstance(x, Fed) else x for x in operands]
        if isinstance(outputs, int):
            return builder.module(*builder.multi_op(kind, outputs, *inputs, **options)), feed
        inputs = [x if x is None or isinstance(x, Tensor) else builder.constant(x) for x in inputs]
        results = [Tensor(f"y{i}", np.dtype(dtype), ()) for i, dtype in enumerate(outputs)]
        return builder.module(*builder.append(Operation(kind, inputs, results, options))), feed

    dtype = next((np.dtype(x.dtype).name for x in operands if type(x) is Fed), "")
    return Case(" ".join(filter(None, (kind, dtype, form))), build, comparable)


def model_case(name: str, model: Callable[..., list[Tensor]], *inputs: Fed) -> Case:
    """Given a builder and its inputs, `model` returns the outputs."""

    def build(rng: np.random.Generator) -> tuple[Module, list[Array]]:
        builder, feed = Builder(), list[Array]()
        outputs = model(builder, *(x.tensor(builder, rng, feed) for x in inputs))
        return builder.module(*outputs), feed

    return Case(name, build)


def declared(builder: Builder, kind: str, inputs: Any, like: Any, **options: Any) -> list[Tensor]:
    """Add an operation whose outputs have the types of these tensors or arrays."""
    outputs = [Tensor(f"{kind} {n}", x.dtype, x.shape) for n, x in enumerate(like)]
    return builder.append(Operation(kind, list(inputs), outputs, options))


def pairs(table: dict[str, str]) -> list[tuple[str, str]]:
    """Each word of a key with each word of its value, as in `{"ADD MUL": "float32 int8"}`."""
    return [pair for key, value in table.items() for pair in product(key.split(), value.split())]
