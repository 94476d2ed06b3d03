"""What generated code and its callers agree on. It is apart so that a caller needs no LLVM."""

from dataclasses import dataclass

MAILBOX_WORDS = 16  # two cache lines, which some CPUs fetch as a pair
FRAME = ("regions", "job", "mailboxes")  # the pointers that the one argument of `Run` holds


@dataclass(frozen=True, eq=False)
class Code:
    address: int
    library: object
    """The machine code stays loaded for as long as this is alive."""
