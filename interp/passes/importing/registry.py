"""The conversions from other formats' nodes, and the choice of one for a node.

A conversion is a function of values. Its signature says which attributes it knows, and a `Literal`
annotation which of their values, so a model is refused for anything else without a run.
"""

import functools
import importlib
import inspect
import pkgutil
import typing
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from interp.errors import UnsupportedError
from interp.ir import Operation, Tensor
from interp.passes.importing.value import Value
from interp.passes.pattern import Pattern, parse_pattern

type Function = Callable[..., Value | Sequence[Value | None]]
"""None, or the end of the sequence, stands for an output that is not supported."""
type Widening = Literal["nothing", "halves", "halves and small integers"]


class Conversion(NamedTuple):
    function: Function
    widens: Widening = "halves"
    """The operands that it is given in a wider type. Its results are narrowed again."""
    gives_view: bool = False
    """In PyTorch, its result may share memory with its first operand."""
    guard: Callable[[Sequence[Operation]], bool] | None = None
    """May decline the nodes that a pattern matched."""


class BoundConversion(NamedTuple):
    """A conversion with its arguments, in which tensors still stand for values."""

    conversion: Conversion
    positional: Sequence[Any]
    named: Mapping[str, Any]


_CONVERSIONS: dict[str, Conversion] = {}
_PATTERNS: defaultdict[str, list[tuple[Pattern, Conversion]]] = defaultdict(list)


def converts[Registered: Function](
    *kinds: str, **settings: Any
) -> Callable[[Registered], Registered]:
    """The function gets a node's inputs by position and its attributes by name.

    A parameter called `node` gets the node itself. `settings` are those of `Conversion`.
    """

    def register(function: Registered) -> Registered:
        _CONVERSIONS.update(dict.fromkeys(kinds, Conversion(function, **settings)))
        return function

    return register


converts_arithmetic = functools.partial(converts, widens="halves and small integers")
"""For operators whose TFLite twins lack the narrow integer types."""


def converts_pattern[Registered: Function](
    *texts: str, **settings: Any
) -> Callable[[Registered], Registered]:
    """Where one of the patterns matches, the function gets what it bound, by name."""

    def register(function: Registered) -> Registered:
        for pattern in map(parse_pattern, texts):
            for kind in pattern.root_kinds:
                _PATTERNS[kind].append((pattern, Conversion(function, **settings)))
        return function

    return register


@functools.cache
def known_kinds(dialect: str) -> frozenset[str]:
    """What the dialect `onnx` or `aten` has conversions for. The first call imports them."""
    package = importlib.import_module(f"{__package__}.{dialect}")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return frozenset(
        kind for kind in (*_CONVERSIONS, *_PATTERNS) if kind.startswith(f"{dialect}::")
    )


def choose(node: Operation, producers: Mapping[Tensor, Operation]) -> BoundConversion:
    """Patterns come first, in the order in which they were registered."""
    return _by_pattern(node, producers) or _by_kind(node)


def _by_pattern(node: Operation, producers: Mapping[Tensor, Operation]) -> BoundConversion | None:
    for pattern, conversion in _PATTERNS.get(node.kind, ()):
        for found in pattern.match(node, producers):
            if conversion.guard is None or conversion.guard(found.operations):
                names = _parameters(conversion.function).keys()
                named = {name: found.values[name] for name in names if name in found.values}
                return BoundConversion(conversion, (), named)
    return None


def _by_kind(node: Operation) -> BoundConversion:
    if node.kind not in _CONVERSIONS:
        form = ", ".join(f"{name}={value!r}" for name, value in node.options.items())
        detail = f" with {len(node.outputs)} output(s) and {form}" if node.kind in _PATTERNS else ""
        raise UnsupportedError(f"not supported{detail}")
    conversion = _CONVERSIONS[node.kind]
    parameters = _parameters(conversion.function)
    if refused := list(_refused_options(node.options, parameters)):
        raise UnsupportedError(f"not supported with {', '.join(refused)}")
    named = node.options | ({"node": node} if "node" in parameters else {})
    try:
        inspect.signature(conversion.function).bind(*node.inputs, **named)
    except TypeError as error:
        raise UnsupportedError(f"not supported in this form ({error})") from None
    return BoundConversion(conversion, node.inputs, named)


def _refused_options(options: Mapping[str, Any], parameters: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        hint = parameters.get(name)
        if name not in parameters:
            yield f"the attribute {name!r}"
        elif typing.get_origin(hint) is Literal and value not in typing.get_args(hint):
            yield f"{name}={value!r}"


@functools.cache
def _parameters(function: Function) -> dict[str, Any]:
    """Each parameter's annotation, or what it stands for if that is an alias."""
    hints = {name: each.annotation for name, each in inspect.signature(function).parameters.items()}
    return {name: getattr(hint, "__value__", hint) for name, hint in hints.items()}


def may_give_view(kind: str) -> bool:
    return kind in _CONVERSIONS and _CONVERSIONS[kind].gives_view
