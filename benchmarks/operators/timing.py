"""Check one case's answers, and time it on LiteRT and on both backends."""

import time
import timeit
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import interp
from benchmarks.operators.case import Case
from interp.formats import write_tflite
from interp.ir import Array

BACKENDS = ("native", "reference")
SECONDS_PER_BATCH = 0.0003
BATCHES_PER_TURN = 3
FLOAT_TOLERANCE = 1e-3  # of the largest magnitude: LiteRT adds up long rows in float32

type Call = Callable[[], object]


class Result(NamedTuple):
    seconds: dict[str, float]
    """For one call, by backend, and for `LiteRT` unless it refuses the case."""
    agrees: bool

    def ratio(self, backend: str) -> float:
        """Our time over LiteRT's."""
        return self.seconds[backend] / self.seconds["LiteRT"]


def measure(case: Case, seconds: float, with_litert: bool = True) -> Result:
    module, feed = case.build(np.random.default_rng(0))
    content = write_tflite(module)
    models = {name: interp.load(content, backend=name, threads=1) for name in BACKENDS}
    answers = [list(model.run(*feed).values()) for model in models.values()]
    calls: dict[str, Call] = {name: partial(model.run, *feed) for name, model in models.items()}
    if with_litert:
        with suppress(RuntimeError, ValueError):
            peer = _litert_call(content, feed, OpResolverType.AUTO)
            peer()
            calls["LiteRT"] = peer
            answers.append(_litert_call(content, feed, OpResolverType.BUILTIN_REF)())
    agrees = all(all(map(_agree, answer, answers[-1])) for answer in answers[:-1])
    return Result(_best_seconds(calls, seconds), agrees or not case.comparable)


def _litert_call(
    content: bytes, feed: Sequence[Array], resolver: OpResolverType
) -> Callable[[], list[Array]]:
    peer = Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=resolver)
    peer.allocate_tensors()
    inputs = [(detail["index"], x) for detail, x in zip(peer.get_input_details(), feed)]
    outputs = [detail["index"] for detail in peer.get_output_details()]

    def call() -> list[Array]:
        for index, x in inputs:
            peer.set_tensor(index, x)
        peer.invoke()
        return [peer.get_tensor(index) for index in outputs]

    return call


def _agree(got: Array, expected: Array) -> bool:
    if got.shape != expected.shape or expected.dtype.kind not in "fc":
        return np.array_equal(got, expected)
    magnitude = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return np.allclose(got, expected, 0, FLOAT_TOLERANCE * magnitude, equal_nan=True)


def _best_seconds(calls: dict[str, Call], seconds: float) -> dict[str, float]:
    """In CPU time. The calls take turns in short batches, so a busy moment favours none."""
    timers = {name: timeit.Timer(call, timer=time.process_time) for name, call in calls.items()}
    best = {name: timer.timeit(1) for name, timer in timers.items()}
    spent = dict.fromkeys(calls, 0.0)
    while pending := [name for name in calls if spent[name] < seconds / len(calls)]:
        for name in pending:
            count = max(1, int(SECONDS_PER_BATCH / best[name]))
            # The first batch finds the caches as another runtime left them.
            batches = timers[name].repeat(BATCHES_PER_TURN, count)
            best[name] = min(best[name], min(batches) / count)
            spent[name] += sum(batches)
    return best
