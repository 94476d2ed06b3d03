"""The passes of each stage, in order. A rule joins them where it is written, with `runs_in`.

`docs/passes.md` says what each pass does, and why it comes where it does.
"""

from collections.abc import Callable

from interp.errors import PatternError
from interp.passes.manager import Pass
from interp.passes.matching import Rule
from interp.passes.rewriter import Sweep

OPTIMIZING = (
    Pass("inline"),
    Pass("constants"),
    Pass("prune"),
    Pass("registered"),
    Pass("simplify"),
    Pass("activations"),
    Pass("layout"),
    Pass("normalization"),
    Pass("layers"),
    Pass("fuse"),
    Pass("batch_norm"),
    Pass("channels"),
    Pass("tidy"),
)
"""The default stage, which every model goes through."""

LOWERING = (
    Pass("decompose"),
    Pass("fold_decomposed"),
    Pass("merge_affine_chains"),
    Pass("fold_scales"),
    Pass("fold_shifts"),
    Pass("fold_fused"),
    Pass("restrict"),
    Pass("clean_up"),
)
"""For other runtimes, which have few operators or take few forms of each."""

PASSES = {each.name: each for each in (*OPTIMIZING, *LOWERING)}


def runs_in[Rewrite: (Rule, Sweep)](*names: str) -> Callable[[Rewrite], Rewrite]:
    """Add the decorated rule or sweep to these passes, after those that they already have."""

    def join(rewrite: Rewrite) -> Rewrite:
        for name in names:
            if name not in PASSES:
                raise PatternError(f"there is no pass {name!r}; the passes are {list(PASSES)}")
            if isinstance(rewrite, Rule):
                PASSES[name].rules.append(rewrite)
            else:
                PASSES[name].sweeps.append(rewrite)
        return rewrite

    return join
