"""The benchmark of operators stays complete. Nothing here asserts a time."""

import numpy as np

from benchmarks.operators.families import all_cases
from benchmarks.operators.timing import measure
from interp.ops.registry import operators

# Loading folds the first away. Only the passes make the others, from variables and tables.
IN_NO_CASE = {"DENSIFY", "COPY_VARIABLE", "FIND_IN_CONSTANTS"}


def test_every_builtin_operator_has_a_case():
    small = (case for name, case in all_cases().items() if name.endswith("small"))
    modules = (case.build(np.random.default_rng(0))[0] for case in small)
    timed = {op.kind for module in modules for graph in module.graphs for op in graph.operations}
    builtins = {kind for kind in operators() if not kind.startswith("CUSTOM:")}
    assert builtins - timed == IN_NO_CASE


def test_a_case_is_compared_and_timed():
    result = measure(all_cases()["ADD int8, small"], seconds=0.001)
    assert result.agrees
    assert result.seconds.keys() == {"LiteRT", "native", "reference"}


def test_a_case_that_litert_refuses_is_timed_without_it():
    result = measure(all_cases()["SWISH float32, small"], seconds=0.001)
    assert result.seconds.keys() == {"native", "reference"}
