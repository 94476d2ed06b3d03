"""Load and run a damaged model, which may raise `interp.Error` and nothing else."""

import contextlib

import interp
from tests.safety.guards import guarding
from tests.safety.samples import feed_for

# Guards take several times the memory, and would not leave room for a model near the defaults.
_GUARDED_LIMITS = interp.Limits(memory_bytes=128 << 20, unpacked_bytes=128 << 20, work=10**10)


def load_and_run(content, seed):
    """How far it gets under the default limits. It runs between guard pages unless it is large."""
    try:
        with guarding():
            return _attempt(content, seed, _GUARDED_LIMITS)
    except interp.LimitError:
        pass
    with contextlib.suppress(interp.LimitError):
        return f"large, {_attempt(content, seed, interp.Limits())}"
    return "past a limit"


def _attempt(content, seed, limits):
    backend, threads = "native" if seed % 3 else "reference", 1 if seed % 7 else 2
    stage = "refused at load"
    try:
        model = interp.load(content, backend, threads, seed % 4 > 0, limits=limits, timeout=2)
        stage = "refused at run"
        others = (r for r in map(model.signature, model.signatures) if r.graph != model.graph)
        for runner in (model, *others):
            try:
                feed = feed_for(runner, seed)
            except MemoryError:
                return "no room for its inputs"
            for _ in range(2):
                runner.run(*feed)
    except interp.LimitError:
        raise
    except interp.Error as error:
        is_large = limits != _GUARDED_LIMITS
        assert is_large or "out of memory" not in str(error), "a limit should have come first"
        return stage
    return "ran"
