"""Rules: a pattern, its guards, and what takes the place of a match."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.ir import Operation, Tensor
from interp.ops.builder import Input
from interp.passes.draft import Draft
from interp.passes.editor import Editor
from interp.passes.pattern import Pattern, parse_pattern
from interp.passes.terms import Definition, Found

DEFAULT_PRIORITY = 10


class Match(Draft):
    """What a pattern found, with each of its names as an attribute, and the draft of a replacement.

    A name that only an untaken alternative mentions is None.
    """

    def __init__(self, pattern: Pattern, found: Found, editor: Editor) -> None:
        outputs = [found.values[name] for name in pattern.outputs]
        super().__init__(list(dict.fromkeys(found.operations)), outputs, editor)
        self._values = dict.fromkeys(pattern.names) | dict(found.values)
        self._pattern = pattern

    def __getattr__(self, name: str) -> Any:
        if name not in self._values:
            raise AttributeError(f"the pattern has no name {name!r}")
        return self._values[name]

    @property
    def root(self) -> Operation:
        """The operation of the pattern's last line."""
        return self.operations[0]

    def producer(self, tensor: Tensor) -> Operation:
        return self.editor.producers[tensor]

    def rebuild(self, tensor: Tensor, *inputs: Input, **options: Any) -> Tensor:
        """Copy the operation that makes `tensor`, with any new inputs and options."""
        operation = self.producer(tensor)
        return self.copy(operation, *(inputs or operation.inputs), **options)[0]

    def write(self, kind: str, **options: Any) -> list[Tensor]:
        """One operation with the pattern's inputs and outputs, and its captures as options."""
        inputs = [self._values[name] for name in self._pattern.inputs]
        captured = {name: self._values[name] for name in self._pattern.captures}
        return self.multi_op(kind, self.outputs, *inputs, **captured | options)


type Replacement = Tensor | Sequence[Tensor] | None
type Hook = Callable[[Match], Replacement]


class Rule:
    """Where `text` matches and `guard` agrees, `replace` gives the new outputs, or None to decline.

    Args:
        replace: A function of the match, or the kind of one operation for `Match.write` to make.
        priority: Of the rules that match at one operation, the lowest goes first.
        dtype: The type that every matched operation must give.
        shared: Inner values may have outside readers, for which they go on being computed.
        needs_shapes: False for a rule that holds even where only a run can tell the shapes.
    """

    def __init__(
        self,
        name: str,
        text: str,
        replace: Hook | str,
        *,
        guard: Callable[[Match], object] | None = None,
        priority: int = DEFAULT_PRIORITY,
        dtype: npt.DTypeLike | None = None,
        shared: bool = False,
        needs_shapes: bool = True,
    ) -> None:
        self.name = name
        self.text = text
        self.priority = priority
        self.dtype = None if dtype is None else np.dtype(dtype)
        self.shared = shared
        self.needs_shapes = needs_shapes
        self._replace = replace
        self._guard = guard

    @functools.cached_property
    def pattern(self) -> Pattern:
        return parse_pattern(self.text)

    def starts_at(self, kind: str, dtype: np.dtype[Any]) -> bool:
        # The cheap tests come first, so that a model parses only the patterns that it may need.
        fits_type = self.dtype is None or self.dtype == dtype
        return fits_type and kind in self.text and kind in self.pattern.root_kinds

    def matches(self, root: Operation, editor: Editor) -> Iterator[Match]:
        pattern = self.pattern
        for partial in pattern.match(root, editor.producers):
            for found in self._match_outputs(list(pattern.outputs.values()), partial, editor):
                yield Match(pattern, found, editor)

    def replacement(self, match: Match) -> Replacement:
        if self._guard and not self._guard(match):
            return None
        if isinstance(self._replace, str):
            return match.write(self._replace)
        return self._replace(match)

    def _match_outputs(
        self, outputs: list[Definition], found: Found, editor: Editor
    ) -> Iterator[Found]:
        """Find the outputs that the last line does not depend on, downstream of what is bound."""
        missing = [each for each in outputs if each.names[each.position] not in found.values]
        if not missing:
            yield found
            return
        bound = [value for value in found.values.values() if isinstance(value, Tensor)]
        for tensor in _downstream(bound, self.pattern.call_count, editor):
            if editor.producers[tensor] not in found.operations:
                for more in missing[0].match(tensor, found, editor.producers):
                    yield from self._match_outputs(missing[1:], more, editor)

    def __repr__(self) -> str:
        return f"Rule({self.name!r})"


def rule(text: str, **settings: Any) -> Callable[[Hook], Rule]:
    """Make a rule of the decorated function, under its name. `settings` are those of `Rule`."""
    return lambda replace: Rule(replace.__name__, text, replace, **settings)


def _downstream(tensors: Collection[Tensor], depth: int, editor: Editor) -> list[Tensor]:
    reached: dict[Tensor, None] = {}
    for _ in range(depth):
        readers = (reader for tensor in tensors for reader in editor.readers(tensor))
        tensors = {t: None for reader in readers for t in reader.outputs if t not in reached}
        reached.update(tensors)
    return list(reached)
