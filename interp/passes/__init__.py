"""The pattern rewriter, its rules, and the passes that apply them."""

from interp.errors import PatternError
from interp.passes.manager import Pass, PassResult, Report, run_passes
from interp.passes.matching import Match, Rule, rule
from interp.passes.pipeline import optimize, optimize_to_run, register, unregister

__all__ = [
    "Match",
    "Pass",
    "PassResult",
    "PatternError",
    "Report",
    "Rule",
    "optimize",
    "optimize_to_run",
    "register",
    "rule",
    "run_passes",
    "unregister",
]
