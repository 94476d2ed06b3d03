"""A results file under way, from which an interrupted run resumes.

Records are appended to `NAME.part`. `NAME.progress` says how many of its bytes are sound, and is
replaced only after they are on the disk. At the end the part takes the file's name.
"""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from interp.errors import SetupError
from interp.tools.batch.job import Outcome
from interp.tools.files import write_atomically

_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class Tally:
    total: int
    done: int = 0
    """With the failures, and with what an earlier run did."""
    top_1_hits: int = 0
    top_5_hits: int = 0
    failures: list[str] = field(default_factory=list)
    """A message for each sample that was skipped."""

    @property
    def succeeded(self) -> int:
        return self.done - len(self.failures)

    @property
    def top_1(self) -> float:
        """Among the samples that succeeded, if true labels were given."""
        return self.top_1_hits / (self.succeeded or 1)

    @property
    def top_5(self) -> float:
        return self.top_5_hits / (self.succeeded or 1)

    def after(self, outcomes: Sequence[Outcome]) -> Tally:
        errors = [outcome.error for outcome in outcomes if outcome.error]
        return replace(
            self,
            done=self.done + len(outcomes),
            top_1_hits=self.top_1_hits + sum(outcome.rank == 0 for outcome in outcomes),
            top_5_hits=self.top_5_hits + sum(outcome.rank is not None for outcome in outcomes),
            failures=self.failures + errors if errors else self.failures,
        )


def journal_paths(output: Path) -> tuple[Path, Path]:
    return Path(f"{output}.part"), Path(f"{output}.progress")


class Journal:
    def __init__(self, output: Path, fingerprint: str, header: bytes, total: int) -> None:
        """`fingerprint` stands for all that the records depend on."""
        self._output = output
        self._part, self._progress = journal_paths(output)
        self._fingerprint = fingerprint
        # One attribute, so that an interrupt cannot come between the two.
        self._sound = self._resumed() or (0, Tally(total))
        self._stream = self._part.open("ab")
        self._stream.truncate(self._sound[0])
        self._saved_at = time.monotonic()
        if not self._sound[0]:
            self._sound = self._stream.write(header), self.tally

    @property
    def tally(self) -> Tally:
        return self._sound[1]

    def append(self, outcomes: Sequence[Outcome]) -> None:
        size = self._stream.write(b"".join(outcome.record for outcome in outcomes))
        self._sound = self._sound[0] + size, self.tally.after(outcomes)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()

    def close(self) -> None:
        """Finish the file, or keep what there is of it for a later run."""
        with self._stream:
            self._save()
        if self.tally.done == self.tally.total:
            self._part.replace(self._output)
        if self.tally.done in (0, self.tally.total):
            self._progress.unlink()
            self._part.unlink(missing_ok=True)

    def _save(self) -> None:
        self._stream.flush()
        os.fsync(self._stream.fileno())
        size, tally = self._sound
        saved = {"fingerprint": self._fingerprint, "size": size, "tally": asdict(tally)}
        write_atomically(self._progress, json.dumps(saved).encode())
        self._saved_at = time.monotonic()

    def _resumed(self) -> tuple[int, Tally] | None:
        if not (self._progress.exists() and self._part.exists()):
            return None
        try:
            saved = json.loads(self._progress.read_bytes())
            size, tally = saved["size"], Tally(**saved["tally"])
            if saved["fingerprint"] == self._fingerprint and size <= self._part.stat().st_size:
                return size, tally
            cause = "is from a run with another model, other data or other options"
        except ValueError, KeyError, TypeError:
            cause = "is damaged"
        raise SetupError(f"{self._progress.name} {cause}; delete it to start afresh")
