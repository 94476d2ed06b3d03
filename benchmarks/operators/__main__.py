"""Time every operator on its own, at two sizes, against LiteRT (with XNNPACK) on one thread.

\b
    pip install -e ".[benchmark]"
    python -m benchmarks.operators                    # all of them
    python -m benchmarks.operators POOL "^ADD int8"   # those that match a regular expression

It prints a Markdown table, worst first. Times are of the calls that a Python user makes, and a
ratio is our time over LiteRT's. It exits with 1 if an answer differs from that of LiteRT's
reference kernels, or if the native backend takes more than twice LiteRT's time.
"""

import re
import statistics
import sys
from collections.abc import Sequence
from contextlib import closing

import click

from benchmarks.operators.families import all_cases
from benchmarks.operators.timing import BACKENDS, Result
from benchmarks.operators.worker import Worker

WORST_RATIO = 2.0


def is_slow(result: Result) -> bool:
    return "LiteRT" in result.seconds and result.ratio("native") > WORST_RATIO


def measure(worker: Worker, name: str, seconds: float) -> Result:
    """A slow case is timed again for longer, in case the machine was only busy."""
    result = worker.measure(name, seconds)
    if is_slow(result):
        return worker.measure(name, 3 * seconds)
    return result


def table(results: dict[str, Result]) -> str:
    lines = [
        "| Case | LiteRT, µs | native | ratio | reference | ratio |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, result in results.items():
        timed = "LiteRT" in result.seconds
        cells = [name, f"{result.seconds['LiteRT'] * 1e6:,.1f}" if timed else "refuses"]
        for backend in BACKENDS:
            ratio = f"{result.ratio(backend):.2f}" if timed else ""
            cells += [f"{result.seconds[backend] * 1e6:,.1f}", ratio]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def summary(backend: str, results: Sequence[Result]) -> str:
    ratios = [result.ratio(backend) for result in results]
    return (
        f"{backend}: over {len(ratios)} cases, geometric mean "
        f"{statistics.geometric_mean(ratios):.2f}, median {statistics.median(ratios):.2f}, "
        f"worst {max(ratios):.2f}; {sum(ratio > WORST_RATIO for ratio in ratios)} "
        f"above {WORST_RATIO:g}"
    )


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option("--seconds", default=0.06, show_default=True, help="How long to time each case.")
def main(patterns: Sequence[str], seconds: float) -> None:
    names = [name for name in all_cases() if re.search("|".join(patterns), name)]
    if not names:
        raise click.UsageError("no case has such a name")
    with closing(Worker()) as worker, click.progressbar(names, file=sys.stderr) as progress:
        results = {name: measure(worker, name, seconds) for name in progress}
    timed = {name: result for name, result in results.items() if "LiteRT" in result.seconds}
    worst_first = dict(sorted(timed.items(), key=lambda item: -item[1].ratio("native")))
    click.echo(table(worst_first | results) + "\n")
    for backend in BACKENDS if timed else ():
        click.echo(summary(backend, list(timed.values())))
    wrong = [name for name, result in results.items() if not result.agrees]
    for name in wrong:
        click.echo(f"The answers differ: {name}")
    sys.exit(bool(wrong) or any(map(is_slow, results.values())))


if __name__ == "__main__":
    main()
