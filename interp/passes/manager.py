"""Run named passes in order over every graph of a module, and report what each did."""

import functools
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from interp.errors import InputError
from interp.ir import Module
from interp.passes.calls import entry_graphs, graphs_with_unsure_inputs, update_graphs
from interp.passes.editor import Editor
from interp.passes.matching import Rule
from interp.passes.placeholders import roomy_placeholders
from interp.passes.rewriter import Rewriter, Sweep, Veto


@dataclass(frozen=True)
class Pass:
    """Its sweeps run in order. Its rules then share one traversal, new operations included."""

    name: str
    rules: list[Rule] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)

    @property
    def rule_names(self) -> list[str]:
        return [*(sweep.__name__ for sweep in self.sweeps), *(rule.name for rule in self.rules)]


class PassResult(NamedTuple):
    name: str
    seconds: float
    rewrites: dict[str, int]
    """How often each rule changed the module."""
    operations: int
    """How many the module has after the pass."""
    refusals: list[str]

    @property
    def changed(self) -> bool:
        return bool(self.rewrites)


class Report(NamedTuple):
    operations_before: int
    passes: list[PassResult]

    @property
    def changed(self) -> bool:
        return any(result.changed for result in self.passes)

    @property
    def operations_after(self) -> int:
        return self.passes[-1].operations if self.passes else self.operations_before

    @property
    def rewrites(self) -> Counter[str]:
        return sum((Counter(result.rewrites) for result in self.passes), Counter())

    def describe(self) -> dict[str, Any]:
        """The report as plain values, for JSON."""
        return {
            "operations_before": self.operations_before,
            "operations_after": self.operations_after,
            "passes": [result._asdict() | {"changed": result.changed} for result in self.passes],
        }


def run_passes(
    module: Module,
    passes: Sequence[Pass],
    *,
    skip: Collection[str] = (),
    veto: Veto | None = None,
    after_each: Callable[[Module, PassResult], None] | None = None,
) -> Report:
    """Rewrite a checked module in place.

    Args:
        skip: Names of passes or of single rules to leave out.
        veto: Lets a backend keep operations that a rule would replace.
        after_each: Sees the module after each pass, to verify or dump it.
    """
    _check_names(skip, passes)
    entries = entry_graphs(module)
    report = Report(_count_operations(module), [])
    with roomy_placeholders(entries):
        unsure = graphs_with_unsure_inputs(module)
        editor_of = functools.cache(lambda graph: Editor(graph, graph not in unsure))
        for each in (each for each in passes if each.name not in skip):
            start = time.perf_counter()
            rewrites: Counter[str] = Counter()
            refusals = []
            for graph in module.graphs:
                rewriter = Rewriter(editor_of(graph), veto)
                _run_pass(each, rewriter, skip)
                rewrites += rewriter.counts
                refusals += rewriter.refusals
            if rewrites:
                update_graphs(module, entries)
            seconds, count = time.perf_counter() - start, _count_operations(module)
            report.passes.append(PassResult(each.name, seconds, dict(rewrites), count, refusals))
            if after_each:
                after_each(module, report.passes[-1])
    return report


def _run_pass(each: Pass, rewriter: Rewriter, skip: Collection[str]) -> None:
    for sweep in each.sweeps:
        if sweep.__name__ not in skip:
            rewriter.sweep(sweep)
    if each.rules:
        rewriter.apply([rule for rule in each.rules if rule.name not in skip])


def _check_names(skip: Collection[str], passes: Sequence[Pass]) -> None:
    for name in skip:
        if not any(name == each.name or name in each.rule_names for each in passes):
            known = ", ".join(dict.fromkeys(each.name for each in passes))
            raise InputError(f"there is no pass or rule {name!r}; the passes are {known}")


def _count_operations(module: Module) -> int:
    return sum(len(graph.operations) for graph in module.graphs)
