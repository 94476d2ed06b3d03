"""One self-contained HTML page about a model."""

from collections import Counter
from typing import Any

from interp.api import Runner
from interp.tools.extras import require
from interp.tools.profile import name_of, profile
from interp.tools.report.ranges import tensor_ranges
from interp.tools.samples import made_up_inputs
from interp.tools.units import duration, size


def report(runner: Runner, *inputs: Any, title: str = "model", runs: int | None = None) -> str:
    """With inputs, it also shows how much of each quantised range they use."""
    jinja2 = require("jinja2", "report")
    arrays = inputs or made_up_inputs(runner)
    timing = profile(runner, *arrays, runs=runs)
    seconds_by_kind: Counter[str] = Counter()
    for row in timing.rows:
        seconds_by_kind.update({row.name.partition(" #")[0]: row.seconds})
    constants = {t for graph in runner.module.graphs for t in graph.tensors() if t.is_constant}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(count="{:,}".format, duration=duration, size=size, name=name_of)
    page: str = environment.get_template("page.html").render(
        title=title,
        runner=runner,
        timing=timing,
        kinds=[(kind, seconds) for kind, seconds in seconds_by_kind.most_common() if seconds],
        weight_bytes=sum(tensor.nbytes for tensor in constants),
        ranges=tensor_ranges(runner.trace(*arrays), is_real=bool(inputs)),
        has_input=bool(inputs),
    )
    return page
