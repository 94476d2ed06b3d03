"""The pipeline against its documentation, which is the specification of stages and order."""

import importlib
import re
from pathlib import Path

import pytest

from interp.ir import Graph, Module
from interp.passes import PatternError, Rule, pipeline
from interp.passes.export import compressing_pass, writing_passes
from interp.passes.pattern import parse_pattern
from interp.passes.stages import LOWERING, OPTIMIZING, runs_in

ROOT = Path(__file__).parents[2]
COMPRESSING = compressing_pass(Module([Graph()]))
STAGED = [
    *(("default", each) for each in OPTIMIZING),
    *(("writing", each) for each in writing_passes(circle=True, composites=False)),
    *(("writing", each) for each in writing_passes(circle=False, composites=True)),
    *(("lowering", each) for each in LOWERING),
    ("writing", COMPRESSING),
]
RULE_NAMES = {name for _, each in STAGED for name in each.rule_names}


def table(heading):
    section = (ROOT / "docs/passes.md").read_text("utf-8").split(f"## {heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[2:]]


def names_in(cell):
    return re.findall(r"`(\w+)`", cell)


def test_the_stages_are_as_documented():
    documented = [(stage, *names_in(name)) for stage, name, _ in table("Stages")]
    assert documented == list(dict.fromkeys((stage, each.name) for stage, each in STAGED))


@pytest.mark.parametrize("row", table("Transformations"), ids=lambda row: row[1])
def test_a_transformation_has_its_rules_in_its_stages_or_a_reason(row):
    _, _, stages, rules, notes = row
    if stages == "none":
        assert notes
        assert not rules
        return
    if stages == "importing":
        files = (ROOT / "interp/passes/importing").rglob("*.py")
        source = "".join(path.read_text("utf-8") for path in files)
        functions = re.findall(r"(\w+)`", rules)
        assert notes
        assert all(f"def {name}(" in source for name in functions)
        return
    found = {(s, name) for s, each in STAGED for name in names_in(rules) if name in each.rule_names}
    listed = {(stage, name) for stage, name in found if stage in stages}
    assert {stage for stage, _ in listed} == set(stages.split(", "))
    assert {name for _, name in listed} == set(names_in(rules))


def test_every_rule_has_a_test():
    folders = [ROOT / "tests/passes", ROOT / "tests/tools"]
    tests = "".join(path.read_text("utf-8") for f in folders for path in f.rglob("test_*.py"))
    untested = sorted(name for name in RULE_NAMES if name not in tests)
    assert not untested, "test each with `assert_fires` and `assert_declines`"


def test_every_rule_runs_in_a_pass():
    files = (ROOT / "interp/passes/rules").glob("[a-z]*.py")
    modules = [importlib.import_module(f"interp.passes.rules.{path.stem}") for path in files]
    written = {x.name for each in modules for x in vars(each).values() if isinstance(x, Rule)}
    assert not written - RULE_NAMES, "give each its passes with `@runs_in`"


def test_a_rule_cannot_join_an_unknown_pass():
    with pytest.raises(PatternError, match="there is no pass 'fuze'; the passes are"):
        runs_in("fuze")(Rule("leaky", "y = PRELU(x, %alpha)", "LEAKY_RELU"))


@pytest.mark.parametrize("row", table("Order"), ids=lambda row: row[0])
def test_the_order_holds(row):
    def first_run(name):
        return next(i for i, (_, p) in enumerate(STAGED) if name in (p.name, *p.rule_names))

    earlier, later = ([first_run(name) for name in names_in(cell)] for cell in row[:2])
    assert max(earlier) < min(later)


def test_every_pattern_parses_and_is_tried_at_its_own_kinds():
    for rule in {rule for _, each in STAGED for rule in each.rules}:
        assert all(rule.starts_at(kind, rule.dtype) for kind in rule.pattern.root_kinds)


def test_the_examples_of_the_rewriter_s_page_work(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = (ROOT / "docs/rewriter.md").read_text("utf-8")
    defined = {}
    try:
        for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            exec(code, defined)
    finally:
        pipeline.unregister(defined["root_of_square"])
    usual, _, listing = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert parse_pattern(usual).root_kinds == {"MUL", "DIV"}
    assert Rule("leaky", listing, "LEAKY_RELU").pattern.captures == ("alpha",)
