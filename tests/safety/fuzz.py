"""Coverage-guided fuzzing, which needs atheris: `python -m tests.safety.fuzz TARGET [-runs=N]`.

Options after the target are libFuzzer's. A fault leaves its input in a file named `crash-*`.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["interp.formats", "interp.ir", "interp.passes"]):
    import interp  # noqa: F401
    from tests.safety.fuzz_targets import TARGETS, attempt


def main():
    program, name, *options = sys.argv
    with tempfile.TemporaryDirectory() as corpus:
        for number, sample in enumerate(TARGETS[name].samples()):
            Path(corpus, str(number)).write_bytes(sample)
        atheris.Setup([program, "-timeout=20", *options, corpus], lambda data: attempt(name, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
