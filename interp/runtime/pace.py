"""Find out whether workers shorten a job. Results are the same either way.

For a short job that depends on how far apart the cores are, on what else they do, and on whether
the workers fall asleep between runs. No estimate knows that, so both ways are timed now and then.
"""

from collections.abc import Callable
from time import perf_counter

_TRIAL_RUNS = 15  # of which the first few may find the workers asleep
_PERIOD = 1000  # runs from one trial to the next
_SURELY_SHARED = 300e-6  # seconds; a longer job always gains, and a trial alone would be felt


class Pace:
    def __init__(self, shared: Callable[[], None], alone: Callable[[], None]) -> None:
        self._shared, self._alone, self._faster = shared, alone, shared
        self._seconds: list[float] = []
        self._runs_to_trial = 0

    def run(self) -> None:
        if self._runs_to_trial:
            self._runs_to_trial -= 1
            self._faster()
        else:
            self._run_on_trial()

    def _run_on_trial(self) -> None:
        seconds, start = self._seconds, perf_counter()
        (self._shared if len(seconds) < _TRIAL_RUNS else self._alone)()
        seconds.append(perf_counter() - start)
        if len(seconds) == _TRIAL_RUNS and _median(seconds) > _SURELY_SHARED:
            self._settle(self._shared)
        elif len(seconds) >= 2 * _TRIAL_RUNS:
            gains = _median(seconds[:_TRIAL_RUNS]) < _median(seconds[_TRIAL_RUNS:])
            self._settle(self._shared if gains else self._alone)

    def _settle(self, faster: Callable[[], None]) -> None:
        self._faster, self._seconds, self._runs_to_trial = faster, [], _PERIOD


def _median(values: list[float]) -> float:
    return sorted(values)[len(values) // 2]  # `statistics` takes milliseconds to import
