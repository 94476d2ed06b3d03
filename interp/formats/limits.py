"""A bound on the memory that reading a file may take beyond the file itself."""

from interp.limits import current_limits


class Allowance:
    """Counts what is unpacked, densified or unzipped, before it is allocated."""

    def __init__(self, file_size: int) -> None:
        # Unpacking 2-bit weights makes a file of any size four times as large.
        self._spent = -4 * file_size

    def spend(self, size: int) -> None:
        self._spent += size
        current_limits().check("unpacked_bytes", self._spent, "what the file expands to")
