"""The disk cache. It is disposable: whatever goes wrong with it, the work is just done again.

An entry is a checksum and then its content. The checksum covers the entry's key too, and every key
covers this package's source, so that a damaged, renamed or outdated entry is never used.
"""

import contextlib
import functools
import hashlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_DEFAULT_LIMIT = 1024  # MiB
_SUFFIX = ".entry"
_CHECKSUM_BYTES = 32


class Entry(NamedTuple):
    path: Path
    size: int
    last_used: float

    @property
    def kind(self) -> str:
        return self.path.name.partition("-")[0]


def folder() -> Path:
    if chosen := os.environ.get("INTERP_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("interp")


def size_limit() -> int:
    """In bytes. 0 turns the cache off."""
    megabytes = os.environ.get("INTERP_CACHE_MB", "")
    return (int(megabytes) if megabytes.isdecimal() else _DEFAULT_LIMIT) << 20


def key_of(kind: str, *parts: bytes | memoryview) -> str:
    """The name of an entry that depends on `parts`, and on nothing else but our source."""
    digest = hashlib.sha256(_source_fingerprint())
    for part in parts:
        digest.update(len(part).to_bytes(8))
        digest.update(part)
    return f"{kind}-{digest.hexdigest()}"


def read(key: str) -> memoryview | None:
    path = folder() / f"{key}{_SUFFIX}"
    try:
        if not (size_limit() and is_private(path.parent.stat())):
            return None
        with path.open("rb") as file:
            stored = memoryview(file.read() if is_private(os.fstat(file.fileno())) else b"")
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if checksum != _checksum(key, content):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return content


def write(key: str, content: bytes) -> None:
    """Store an entry in one step, and then drop the least recently used ones that no longer fit."""
    import tempfile

    if len(content) > size_limit() // 2:
        return
    with contextlib.suppress(OSError):
        folder().mkdir(0o700, parents=True, exist_ok=True)
        if is_private(folder().stat()):
            # If the process is killed, this is an entry that nothing reads, and ages out like any.
            handle, draft = tempfile.mkstemp(_SUFFIX, "draft-", folder())
            try:
                with os.fdopen(handle, "wb") as file:
                    file.writelines([_checksum(key, content), content])
                Path(draft).replace(folder() / f"{key}{_SUFFIX}")
            finally:
                Path(draft).unlink(missing_ok=True)  # a full disk needs the room
            trim(size_limit())


def entries() -> Iterator[Entry]:
    for path in folder().glob(f"*{_SUFFIX}"):
        with contextlib.suppress(FileNotFoundError):  # another process may be trimming
            status = path.stat()
            yield Entry(path, status.st_size, status.st_mtime)


def trim(size: int) -> None:
    for entry in sorted(entries(), key=lambda entry: -entry.last_used):
        size -= max(entry.size, 1)
        if size < 0:
            entry.path.unlink(missing_ok=True)


def is_private(status: os.stat_result) -> bool:
    """Entries are run as code, so nobody else may be able to write them."""
    if os.name != "posix":
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(content)
    return digest.digest()


@functools.cache
def _source_fingerprint() -> bytes:
    """The size and time of each source file, by which Python itself tells that one has changed."""
    root = Path(__file__).parents[2]
    folders, marks = [f"{root}/interp", f"{root}/cker"], []
    for current in folders:
        for item in os.scandir(current):
            if item.name.endswith(".py"):
                marks.append(f"{item.path} {item.stat().st_size} {item.stat().st_mtime_ns}")
            elif item.name != "__pycache__" and item.is_dir():
                folders.append(item.path)
    return os.fsencode("\n".join(sorted(marks)))
