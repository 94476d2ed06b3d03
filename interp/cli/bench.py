"""`interp bench`."""

import time
from collections.abc import Sequence

import click
import numpy as np

from interp.api import Runner
from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, json_option, model_options, runs_option
from interp.cli.terminal import echo_json, echo_table
from interp.ir import Array
from interp.tools.repeats import repeats
from interp.tools.units import duration

_DEFAULT_SECONDS = 1.0


@click.command(short_help="Time a model's loading and its runs.")
@model_options
@input_options
@runs_option
@click.option("--tune", is_flag=True, help="First measure the layers' tiles, and keep the fastest.")
@json_option
def bench(
    choice: ModelChoice, inputs: InputChoice, runs: int | None, tune: bool, as_json: bool
) -> None:
    """Time loading MODEL, its first run, which compiles it, and the runs after that.

    INPUT is as for `interp run`. Without any, floats and quantised inputs are random, and the
    rest, which may be indices or divisors, are one.

    \b
    Example:
      interp bench examples/digits.tflite --threads 1
    """
    tuning = {"tiles_improved": _tune(choice, inputs)} if tune else {}
    start = time.perf_counter()
    runner = choice.runner()
    load_seconds = time.perf_counter() - start
    arrays = inputs.sample(runner)
    first = _timed_run(runner, arrays)
    later = [_timed_run(runner, arrays) for _ in repeats(runs, _DEFAULT_SECONDS)]
    seconds = {
        "load": load_seconds,
        "first_run": first,
        "min": min(later),
        "median": np.median(later),
        "p90": np.percentile(later, 90),
    }
    facts = {"backend": choice.backend, "runs": len(later), **tuning}
    if as_json:
        echo_json(facts | {f"{name}_ms": 1000 * value for name, value in seconds.items()})
    else:
        shown = facts | {name: duration(value) for name, value in seconds.items()}
        echo_table([(name.replace("_", " "), v) for name, v in shown.items()], right_aligned={1})


def _tune(choice: ModelChoice, inputs: InputChoice) -> int:
    from interp.tools.tune import tune

    runner = choice.runner()
    return tune(runner, *inputs.sample(runner))


def _timed_run(runner: Runner, arrays: Sequence[Array]) -> float:
    start = time.perf_counter()
    runner.run(*arrays)
    return time.perf_counter() - start
