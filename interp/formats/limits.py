"""A bound on the memory that reading a file may take beyond the file itself."""

from interp.errors import ModelError

MAX_EXPANDED_BYTES = 2**30


class Allowance:
    """Counts what is unpacked, densified or unzipped, before it is allocated."""

    def __init__(self, file_size: int) -> None:
        # Unpacking 2-bit weights makes a file of any size four times as large.
        self._total = self._left = MAX_EXPANDED_BYTES + 4 * file_size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise ModelError(f"the file would expand to more than the limit of {self._total} bytes")
