"""LLVM assembly, written straight as text, which is much quicker than building objects for it.

A type is its own spelling, such as `<4 x float>`. LLVM checks everything when it parses the text.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence

POINTER, VOID = "ptr", "void"


class Operand:
    """A register or a constant. As a string it has its type in front, as most uses need."""

    __slots__ = ("name", "type")

    def __init__(self, type: str, name: str) -> None:
        self.type = type
        self.name = name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


class Block:
    def __init__(self, label: str) -> None:
        self.label = label
        self.phis: list[str] = []
        self.lines: list[str] = []

    def __str__(self) -> str:
        return "\n".join([f"{self.label}:", *self.phis, *self.lines])


class Assembly:
    """A module under construction."""

    def __init__(self) -> None:
        self.symbols: dict[str, Builder | str] = {}

    def constant(self, name: str, content: bytes, alignment: int, zeros: int = 0) -> Operand:
        """The content, followed by that many zero bytes."""
        escaped = "\\" + content.hex("\\") if content else ""
        head, tail = f"[{len(content)} x i8]", f"[{zeros} x i8]"
        value = f'<{{{head}, {tail}}}> <{{{head} c"{escaped}", {tail} zeroinitializer}}>'
        self.symbols[name] = f'@"{name}" = internal constant {value}, align {alignment}'
        return Operand(POINTER, f'@"{name}"')

    def __str__(self) -> str:
        return "\n".join(map(str, self.symbols.values()))


class Builder:
    """A function that returns an int32. Instructions go at the end of `block`."""

    def __init__(self, module: Assembly, name: str, parameter_types: Sequence[str]) -> None:
        self.module = module
        self.is_internal = False
        self._name = name
        self._numbers = itertools.count()
        self._blocks: list[Block] = []
        self.parameters = list(map(self.register, parameter_types))
        self.block = self.new_block()
        module.symbols[name] = self

    def register(self, type: str) -> Operand:
        return Operand(type, f"%v{next(self._numbers)}")

    def new_block(self) -> Block:
        self._blocks.append(Block(f"b{len(self._blocks)}"))
        return self._blocks[-1]

    def emit(self, instruction: str, type: str = VOID) -> Operand:
        result = self.register(type)
        self.block.lines.append(instruction if type == VOID else f"{result.name} = {instruction}")
        return result

    def apply(self, opcode: str, type: str, *operands: Operand) -> Operand:
        return self.emit(f"{opcode} {_listed(operands)}", type)

    def binary(self, opcode: str, a: Operand, b: Operand, type: str | None = None) -> Operand:
        return self.emit(f"{opcode} {a}, {b.name}", type or a.type)

    def cast(self, opcode: str, value: Operand, type: str) -> Operand:
        return value if value.type == type else self.emit(f"{opcode} {value} to {type}", type)

    def call(self, callee: str, type: str, arguments: Sequence[Operand]) -> Operand:
        return self.emit(f"call {type} {callee}({_listed(arguments)})", type)

    def call_by_name(self, name: str, type: str, arguments: Sequence[Operand]) -> Operand:
        if name not in self.module.symbols:
            types = _listed(argument.type for argument in arguments)
            self.module.symbols[name] = f'declare {type} @"{name}"({types})'
        return self.call(f'@"{name}"', type, arguments)

    def allocate(self, type: str) -> Operand:
        """Room on the stack, once for the whole call."""
        slot = self.register(POINTER)
        self._blocks[0].lines.insert(0, f"{slot.name} = alloca {type}")
        return slot

    def merge(self, block: Block, result: Operand, *sources: tuple[Operand, Block]) -> None:
        """In `block`, `result` is the operand that goes with the block that has just been left."""
        pairs = _listed(f"[{operand.name}, %{source.label}]" for operand, source in sources)
        block.phis.append(f"{result.name} = phi {result.type} {pairs}")

    def jump(self, block: Block) -> None:
        self.emit(f"br label %{block.label}")

    def branch(self, condition: Operand, yes: Block, no: Block, is_rare: bool = False) -> None:
        weights = ', !prof !{!"branch_weights", i32 1, i32 99}' if is_rare else ""
        self.emit(f"br {condition}, label %{yes.label}, label %{no.label}{weights}")

    @contextlib.contextmanager
    def filling(self, block: Block, following: Block) -> Iterator[None]:
        self.block = block
        yield
        self.jump(following)
        self.block = following

    def __str__(self) -> str:
        linkage = "internal " if self.is_internal else ""
        head = f'define {linkage}i32 @"{self._name}"({_listed(self.parameters)}) nounwind {{'
        return "\n".join([head, *map(str, self._blocks), "}"])


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
