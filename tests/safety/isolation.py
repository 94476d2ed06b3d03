"""Try cases in a child process with capped memory and time, and report each that ends badly."""

import faulthandler
import multiprocessing
import resource
import signal
import traceback
from collections import Counter
from pathlib import Path

import pytest

MEMORY_CAP = 4 << 30
CPU_SECONDS = 20  # for one case; a busy machine does not count against it


def try_each(attempt, cases, seconds=CPU_SECONDS):
    """Count what `attempt(case)` returns, and describe each exception, signal or hang."""
    outcomes, faults, remaining = Counter(), [], list(cases)
    context = multiprocessing.get_context("fork")
    while remaining:
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(attempt, remaining, seconds, sender))
        child.start()
        sender.close()
        try:
            while remaining:
                outcome, fault = receiver.recv()
                case = remaining.pop(0)
                outcomes[outcome] += 1
                faults += [f"{case}: {fault}"] if fault else []
        except EOFError:
            child.join()
            hung = child.exitcode == -signal.SIGPROF
            faults.append(f"{remaining.pop(0)}: {'hang' if hung else f'exit {child.exitcode}'}")
        child.join()
    return outcomes, faults


def assert_each_ends_well(attempt, cases):
    """Returns the count of each outcome."""
    outcomes, faults = try_each(attempt, cases)
    print(dict(outcomes))
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    return outcomes


def _work(attempt, cases, seconds, sender):
    # The parent's libraries have reserved address space that the cases do not get to use.
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    cap = pages * resource.getpagesize() + MEMORY_CAP
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    faulthandler.disable()  # a crash is reported by its case
    faulthandler.register(signal.SIGPROF, 2, chain=True)
    for case in cases:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            sender.send((attempt(case), None))
        except Exception:
            sender.send(("failed", traceback.format_exc(limit=-3)))
