"""Parse the text of a pattern. `docs/rewriter.md` gives the syntax."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from interp.errors import PatternError
from interp.ir import Operation
from interp.ir.foreign import is_foreign
from interp.ops.registry import find_operator, is_operator
from interp.passes.listing import is_listing, translate_listing
from interp.passes.terms import (
    Call,
    Capture,
    Choice,
    Definition,
    Found,
    Input,
    Number,
    Producers,
    Term,
    Wildcard,
)

OPTION_ALIASES = {"activation": "fused_activation_function"}
UNUSED = "_"

_NUMBER = r"-?\d+\.?\d*(?:e[-+]?\d+)?"
_TOKEN = re.compile(rf"\.\.\.|CUSTOM:\w+|\w+::\w+|{_NUMBER}|%?\w+|\S")
_BOOLEANS = {"True": True, "False": False}


class Pattern(NamedTuple):
    inputs: tuple[str, ...]
    outputs: dict[str, Definition]
    captures: tuple[str, ...]
    names: frozenset[str]
    root: Definition
    """The last line, where matching starts."""
    root_kinds: frozenset[str]
    call_count: int

    def match(self, last: Operation, made_by: Producers) -> Iterator[Found]:
        """Each way in which the last line, and all that it reads, match at this operation."""
        if self.root.position < len(last.outputs):
            yield from self.root.match(last.outputs[self.root.position], Found({}, ()), made_by)


def parse_pattern(text: str) -> Pattern:
    """Raises `PatternError`, which quotes the line at fault. Line 1 is the first with text."""
    lines = text.strip().splitlines()
    parser = _Parser(lines)
    for number, line in enumerate(translate_listing(lines) if is_listing(lines) else lines, 1):
        parser.read_line(number, line)
    return parser.finish()


class _Parser:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._number = 1
        self._tokens: list[str] = []  # what is left of the line, last token first
        self._definitions: dict[str, Definition] = {}
        self._line_numbers: dict[str, int] = {}
        self._inputs: dict[str, None] = {}
        self._captures: dict[str, None] = {}
        self._declared: dict[str, list[str]] = {}
        self._read: set[str] = set()
        self._call_count = 0

    def read_line(self, number: int, line: str) -> None:
        self._number = number
        self._tokens = _TOKEN.findall(line.partition("#")[0])[::-1]
        if not self._tokens:
            return
        if self._peek() in ("inputs", "outputs"):
            keyword = self._take()
            self._declared.setdefault(keyword, []).extend(self._names())
            self._line_numbers[keyword] = number
        elif self._accept("|"):
            self._add_alternative()
        else:
            self._define()
        if self._tokens:
            raise self._unexpected("the end of the line")

    def finish(self) -> Pattern:
        if not self._definitions:
            raise PatternError("the pattern has no operation")
        root = next(reversed(self._definitions.values()))
        outputs = self._declared.get("outputs") or [n for n in root.names if n != UNUSED]
        inputs = self._declared.get("inputs") or list(self._inputs)
        for keyword, names, known in (
            ("inputs", inputs, self._inputs),
            ("outputs", outputs, self._definitions),
        ):
            for name in set(names).difference(known):
                raise self._error(f"{name!r} cannot be one of the {keyword}", keyword)
        for name, definition in self._definitions.items():
            if self._read.union(outputs).isdisjoint(definition.names):
                raise self._error(f"{name!r} is neither read nor an output", name)
        if set(root.names).isdisjoint(outputs) or not (kinds := _root_kinds(root)):
            last = root.names[root.position]
            raise self._error("the last line must be an operation that gives an output", last)
        return Pattern(
            tuple(inputs),
            {name: self._definitions[name] for name in outputs},
            tuple(self._captures),
            frozenset([*self._inputs, *self._captures, *self._definitions]),
            root,
            frozenset(kinds),
            self._call_count,
        )

    def _define(self) -> None:
        names = self._names()
        self._expect("=")
        term = self._choice()
        if len(names) > 1:
            if not isinstance(term, Call):
                raise self._error("several values must come from one operation")
            term = term._replace(output_count=len(names))
        for position, name in enumerate(names):
            if name in self._definitions or name in self._inputs or name in self._captures:
                raise self._error(f"{name!r} is already in use")
            if name != UNUSED:
                self._definitions[name] = Definition(tuple(names), position, term)
                self._line_numbers[name] = self._number

    def _add_alternative(self) -> None:
        name = next(reversed(self._definitions), None)
        if name is None or len(self._definitions[name].names) > 1:
            raise self._error("an alternative must follow the definition of one value")
        earlier = self._definitions[name]
        self._definitions[name] = earlier._replace(term=Choice((earlier.term, self._choice())))

    def _names(self) -> list[str]:
        names = [self._name()]
        while self._accept(","):
            names.append(self._name())
        return names

    def _name(self) -> str:
        if not self._peek().isidentifier() or self._peek()[0].isupper():
            raise self._unexpected("a name in lower case")
        return self._take()

    def _choice(self) -> Term:
        alternatives = [self._term()]
        while self._accept("|"):
            alternatives.append(self._term())
        return Choice(tuple(alternatives)) if len(alternatives) > 1 else alternatives[0]

    def _term(self) -> Term:
        token = self._peek()
        if self._accept("*"):
            return Wildcard()
        if token.startswith("%"):
            return self._capture()
        if re.fullmatch(_NUMBER, token):
            return Number(float(self._take()))
        return self._call() if token[:1].isupper() or is_foreign(token) else self._value()

    def _capture(self) -> Capture:
        name = self._take()[1:]
        if not name.isidentifier() or name in self._inputs or name in self._definitions:
            raise self._error(f"expected a new name after %, found {name!r}")
        self._captures[name] = None
        return Capture(name)

    def _value(self) -> Term:
        name = self._name()
        if name in self._definitions:
            self._read.add(name)
            return self._definitions[name]
        if name in self._captures or name == UNUSED:
            raise self._error(f"{name!r} cannot name an operand")
        self._inputs[name] = None
        optional, constant = self._accept("?"), self._accept(":")
        if constant:
            self._expect("const")
        return Input(name, constant, optional)

    def _call(self) -> Term:
        kinds = [self._kind()]
        while self._accept("|"):
            kinds.append(self._kind())
        optional = self._accept("?")
        operands: list[Term] = []
        options: dict[str, Any] = {}
        open_ended = False
        self._expect("(")
        while not self._accept(")"):
            if self._accept("..."):
                open_ended = True
            elif self._tokens[-2:-1] == ["="]:
                name = self._option_name(kinds)
                options[name] = self._option_value()
            else:
                operands.append(self._choice())
            if self._peek() != ")" and not self._accept(","):
                raise self._unexpected("',' or ')'")
        if optional and not operands:
            raise self._error("an optional operation needs an operand to fall back on")
        self._call_count += 1
        call = Call(tuple(kinds), tuple(operands), options, open_ended)
        return Choice((call, operands[0])) if optional else call

    def _kind(self) -> str:
        if not (is_foreign(self._peek()) or is_operator(self._peek())):
            raise self._unexpected("a known operator")
        return self._take()

    def _option_name(self, kinds: list[str]) -> str:
        written = self._name()
        name = OPTION_ALIASES.get(written, written)
        for kind in itertools.filterfalse(is_foreign, kinds):
            if (found := find_operator(kind)) and name not in found.defaults:
                raise self._error(
                    f"{kind} has no option {written!r}, only {sorted(found.defaults)}"
                )
        self._expect("=")
        return name

    def _option_value(self) -> Any:
        token = self._peek()
        if token == "*" or token.startswith("%"):
            return self._term()
        if re.fullmatch(_NUMBER, token):
            return float(self._take())
        if not token.isidentifier():
            raise self._unexpected("an option's value")
        return _BOOLEANS.get(token, self._take())

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        return self._tokens.pop()

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self._take())

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected(repr(token))

    def _unexpected(self, expected: str) -> PatternError:
        found = repr(self._peek()) if self._tokens else "the end of the line"
        return self._error(f"expected {expected}, found {found}")

    def _error(self, message: str, at_line_of: str = "") -> PatternError:
        return PatternError.at(
            self._lines, self._line_numbers.get(at_line_of, self._number), message
        )


def _root_kinds(term: Term) -> set[str]:
    """The kinds of operation that can make the term's value. Empty if it need not be made."""
    if isinstance(term, Definition):
        return _root_kinds(term.term)
    if isinstance(term, Choice):
        each = [_root_kinds(alternative) for alternative in term.alternatives]
        return set().union(*each) if all(each) else set()
    return set(term.kinds) if isinstance(term, Call) else set()
