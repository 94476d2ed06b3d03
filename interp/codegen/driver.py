"""The generated code that walks a stretch's table of calls, on one thread or with workers.

A *job* is a table of int64 words, in which each position counts from the table's start:

    job   = the number of phases, the phases
    phase = the number of parts, each part's position
    part  = the number of calls, the calls
    call  = its length, the kernel's address, its tag, and the words that `Arguments` reads

A kernel's fault comes out as its call's tag plus the kernel's own status.

Each worker watches a *mailbox*. The calling thread posts a part there, runs its own, and then takes
back any part that is still waiting. So a worker that is asleep or descheduled delays nobody.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from interp.codegen.calling import FRAME, MAILBOX_WORDS
from interp.codegen.emit.assembly import POINTER, Assembly
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, INT64
from interp.codegen.emit.value import Index, Value, where
from interp.codegen.target import Target

_STATE, _REGIONS, _PART, _STATUS = range(4)
_IDLE, _POSTED, _TAKEN = range(3)
_YIELD = 1  # among AArch64's hints


class Entry(NamedTuple):
    """A call, as the table has it."""

    kernel: int
    tag: int
    words: list[int]


def job_table(phases: Sequence[Sequence[Sequence[Entry]]]) -> tuple[list[int], list[int]]:
    """The words of a job, and the positions of those that are a kernel's address."""
    header_size = 1 + sum(1 + len(phase) for phase in phases)
    header = [len(phases)]
    parts: list[int] = []
    kernel_words = []
    for phase in phases:
        header.append(len(phase))
        for part in phase:
            header.append(header_size + len(parts))
            parts.append(len(part))
            for kernel, tag, words in part:
                kernel_words.append(header_size + len(parts) + 1)
                parts += [3 + len(words), kernel, tag, *words]
    return header + parts, kernel_words


@dataclass(frozen=True)
class Run:
    """`int32 run(int64 *frame)`. With a null pointer to mailboxes, it runs every part itself."""

    def define(self, module: Assembly, name: str, target: Target) -> None:
        function = Function(module, name, target, pointers=1, sizes=0)
        frame: Pointer = function.parameters[0]
        regions, job, mailboxes = ((frame + word).follow(INT64) for word in range(len(FRAME)))
        has_workers = (frame + FRAME.index("mailboxes")).load() != 0
        with function.loop(0, job.load(), carried=[job + 1]) as phases:
            [phase] = phases.carried
            parts = phase.load()
            shared = where(has_workers, parts, 1)

            def part(number: Index) -> Pointer:
                position: Value = (phase + 1 + number).load()
                return job + position

            with function.loop(1, shared) as loop:
                _post(mailboxes + loop.index * MAILBOX_WORDS, regions, part(loop.index))
            with function.loop(0, parts, carried=[function.index(0)]) as loop:
                number, [status] = loop.index, loop.carried
                is_posted = (number > 0) & (number < shared)
                outcome = _finish(
                    mailboxes + number * MAILBOX_WORDS, is_posted, regions, part(number)
                )
                loop.carried = [where(status != 0, status, outcome)]
            function.fail_if(loop.carried[0] != 0, loop.carried[0])
            phases.carried = [phase + 1 + parts]
        function.finish()


@dataclass(frozen=True)
class Serve:
    """`int32 serve(int64 *mailbox, int64 patience)` returns after that many polls in vain."""

    def define(self, module: Assembly, name: str, target: Target) -> None:
        function = Function(module, name, target, pointers=1, sizes=1)
        mailbox, patience = function.parameters
        with function.repeat([patience]) as turn:
            is_posted = _read_state(mailbox) == _POSTED
            with function.when(is_posted), function.when(_take(mailbox)):
                regions, part = ((mailbox + word).follow(INT64) for word in (_REGIONS, _PART))
                (mailbox + _STATUS).store(_run_part(regions, part))
                _write_state(mailbox, _IDLE)
            _relax(function)
            remaining = where(is_posted, patience, turn.carried[0] - 1)
            turn.carried, turn.again = [remaining], remaining > 0
        function.finish()


def _post(mailbox: Pointer, regions: Pointer, part: Pointer) -> None:
    for word, pointer in ((_REGIONS, regions), (_PART, part)):
        mailbox.function.builder.emit(f"store {pointer.llvm}, {(mailbox + word).llvm}")
    _write_state(mailbox, _POSTED)


def _finish(mailbox: Pointer, is_posted: Value, regions: Pointer, part: Pointer) -> Value:
    """Run the part, or wait for the worker that has taken it. Returns its status."""
    function = mailbox.function
    is_ours, status = function.slot(INT64), function.slot(INT64)
    is_ours.store(function.index(1))
    with function.when(is_posted):
        is_ours.store(_take(mailbox).astype(INT64))
    with function.either(is_ours.load() != 0) as (ours, theirs):
        with ours:
            status.store(_run_part(regions, part))
        with theirs:
            with function.repeat([]) as turn:
                _relax(function)
                turn.again = _read_state(mailbox) != _IDLE
            status.store((mailbox + _STATUS).load())
    return status.load()


def _run_part(regions: Pointer, part: Pointer) -> Value:
    """Make calls until one fails."""
    function, builder, count = part.function, part.function.builder, part.load()
    with function.repeat([count, part + 1, function.index(0)], enters=count > 0) as turn:
        remaining, call, _ = turn.carried
        kernel = builder.cast("inttoptr", (call + 1).load().llvm, POINTER)
        returned = Value(
            function, builder.call(kernel.name, "i32", [regions.llvm, (call + 3).llvm]), INT32
        )
        status = where(returned != 0, (call + 2).load() + returned, 0)
        turn.carried = [remaining - 1, call + call.load(), status]
        turn.again = (remaining > 1) & (returned == 0)
    result: Value = turn.carried[-1]
    return result


def _read_state(mailbox: Pointer) -> Value:
    function, place = mailbox.function, (mailbox + _STATE).llvm
    state = function.builder.emit(f"load atomic i64, {place} acquire, align 8", "i64")
    return Value(function, state, INT64)


def _write_state(mailbox: Pointer, state: int) -> None:
    place = (mailbox + _STATE).llvm
    mailbox.function.builder.emit(f"store atomic i64 {state}, {place} release, align 8")


def _take(mailbox: Pointer) -> Value:
    """Claim a posted part. Only one of the two threads that try succeeds."""
    function, place = mailbox.function, (mailbox + _STATE).llvm
    exchange = f"cmpxchg {place}, i64 {_POSTED}, i64 {_TAKEN} acquire acquire"
    outcome = function.builder.emit(exchange, "{i64, i1}")
    found = function.builder.emit(f"extractvalue {outcome}, 0", "i64")
    return Value(function, found, INT64) == _POSTED


def _relax(function: Function) -> None:
    if "avx2" in function.target.features:
        function.call("llvm.x86.sse2.pause", [])
    elif "neon" in function.target.features:
        function.call("llvm.aarch64.hint", [function.constant(_YIELD, INT32)])
