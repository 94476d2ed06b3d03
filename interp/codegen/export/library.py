"""Build the object file of an exported model: its kernels, its constants and two entry points.

`run` walks a table, in which a row is a kernel's number and then the words of one call. A word that
is the same in all of a kernel's calls is built into its code, and left out of the table.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from interp.codegen.emit.assembly import Assembly
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import BOOL, INT32, UINT8
from interp.codegen.emit.value import Value
from interp.codegen.export.toolchain import ObjectFile, compile_module
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.target import Target
from interp.ir import Array

ARENA_REGION, CONSTANT_REGION = range(2)
_MARK_BYTES = 16

type SharedWords = Sequence[int | None]
"""For each word of a kernel's calls, its value if they all agree on it."""


class Row(NamedTuple):
    kernel: Kernel
    words: list[int]


class Contents(NamedTuple):
    rows: list[Row]
    constants: bytes
    state: list[tuple[int, bytes]]
    """The bytes that each variable starts with, and its offset in the arena."""
    alignment: int


def build_library(name: str, contents: Contents, target: Target) -> ObjectFile:
    module = Assembly()
    calls: dict[Kernel, list[list[int]]] = {}
    for kernel, words in contents.rows:
        calls.setdefault(kernel, []).append(words)
    shared: dict[Kernel, SharedWords] = {
        kernel: [column[0] if len(set(column)) == 1 else None for column in zip(*rows)]
        for kernel, rows in calls.items()
    }
    for number, (kernel, words_in_common) in enumerate(shared.items()):
        _define_kernel(module, _kernel_name(name, number), kernel, words_in_common, target)
    _define_init(module, name, contents, target)
    # As text, the weights would cost LLVM seconds and ten times their size. So it gets a mark and
    # zeros, which only kernels read, and the weights then take their place in the object.
    mark = os.urandom(_MARK_BYTES)
    _define_run(module, name, contents, shared, target, mark)
    compiled = compile_module(module, target)
    if not contents.rows:
        return compiled
    constants, start = contents.constants.ljust(len(mark), b"\0"), compiled.content.index(mark)
    before, after = compiled.content[:start], compiled.content[start + len(constants) :]
    return compiled._replace(content=b"".join([before, constants, after]))


class _FixedArguments(Arguments):
    def __init__(self, function: Function, shared: SharedWords) -> None:
        self._arena, self._constants, row = function.parameters
        self._shared = iter(shared)
        super().__init__(self._arena, row.view(INT32))

    def size(self) -> Value:
        function, word = self._arena.function, next(self._shared)
        value: Value = function.index(super().size() if word is None else word)
        return value.astype(function.index_dtype)

    def pointer(self, dtype: npt.DTypeLike) -> Pointer:
        region: Pointer = self._arena.otherwise(self.size() == ARENA_REGION, self._constants)
        return (region.view(UINT8) + self.size()).view(dtype).aligned()


def _kernel_name(name: str, number: int) -> str:
    return f"{name}.kernel{number}"


@np.errstate(all="ignore")  # as in `Kernel.define`
def _define_kernel(
    module: Assembly, name: str, kernel: Kernel, shared: SharedWords, target: Target
) -> None:
    """`int32 kernel(arena, constants, words)`. As a parameter, the constants stay out of code."""
    function = Function(module, name, target, pointers=3, sizes=0)
    function.builder.is_internal = True
    kernel.emit(function, _FixedArguments(function, shared))
    function.finish()


def _define_init(module: Assembly, name: str, contents: Contents, target: Target) -> None:
    function = Function(module, f"{name}_init", target, pointers=1, sizes=0)
    arena, is_volatile = function.parameters[0].view(UINT8), function.constant(False, BOOL)
    length_type = f"i{8 * target.pointer_bytes}"
    for number, (offset, initial) in enumerate(contents.state):
        source: Value | Pointer
        if len(set(initial)) == 1:
            intrinsic, source = "memset.p0", function.constant(initial[0], UINT8)
        else:
            intrinsic, source = (
                "memcpy.p0.p0",
                _constant(function, f"{name}.state{number}", initial),
            )
        operands = [arena + offset, source, function.index(len(initial)), is_volatile]
        function.call(f"llvm.{intrinsic}.{length_type}", operands)
    function.finish()


def _define_run(
    module: Assembly,
    name: str,
    contents: Contents,
    shared: dict[Kernel, SharedWords],
    target: Target,
    mark: bytes,
) -> None:
    function = Function(module, f"{name}_run", target, pointers=1, sizes=0)
    if contents.rows:
        [arena], words = function.parameters, _table(contents.rows, shared)
        zeros = max(0, len(contents.constants) - len(mark))
        constants = _constant(function, f"{name}.constants", mark, contents.alignment, zeros)
        table = _constant(function, f"{name}.calls", words.tobytes()).view(INT32)
        row_length = function.slot(INT32)
        with function.loop(0, function.index(len(contents.rows)), carried=[table]) as loop:
            [row] = loop.carried
            chosen = row.load()
            for number, words_in_common in enumerate(shared.values()):
                with function.when(chosen == number):
                    operands = [arena, constants, row + 1]
                    status = function.call(_kernel_name(name, number), operands, INT32)
                    function.fail_if(status != 0, status)
                    row_length.store(function.constant(1 + words_in_common.count(None), INT32))
            loop.carried = [row + row_length.load()]
    function.finish()


def _table(rows: Sequence[Row], shared: dict[Kernel, SharedWords]) -> Array:
    numbers = {kernel: number for number, kernel in enumerate(shared)}
    table = []
    for kernel, words in rows:
        table.append(numbers[kernel])
        table += [word for word, common in zip(words, shared[kernel]) if common is None]
    return np.array(table, "<i4")


def _constant(
    function: Function, name: str, content: bytes, alignment: int = 4, zeros: int = 0
) -> Pointer:
    symbol = function.builder.module.constant(name, content, alignment, zeros)
    return Pointer(function, symbol, UINT8)
