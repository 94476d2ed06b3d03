"""Run a model over a whole data set."""

from interp.tools.batch.journal import Tally
from interp.tools.batch.run import batch

__all__ = ["Tally", "batch"]
