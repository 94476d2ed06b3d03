"""Zips: the one that follows a model and holds its labels, and zipped nnpackages."""

import io
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath

from interp.errors import ModelError
from interp.ir.paging import Content
from interp.limits import Allowance

# A signature, a version, flags and a method: too much for weights to hold by chance.
_MEMBER_START = rb"(?s)PK\x03\x04[\x0a-\x2d]\x00..[\x00\x08]\x00"
_END_SIGNATURE = b"PK\x05\x06"
_END_SIZE = 22
_MAX_COMMENT_SIZE = 0xFFFF


def ends_with_zip(content: Content) -> bool:
    start = content.rfind(_END_SIGNATURE, -(_END_SIZE + _MAX_COMMENT_SIZE))
    end = start + _END_SIZE
    # Weights may hold the signature by chance, but not with the length of the rest after it too.
    return start >= 0 and int.from_bytes(content[end - 2 : end], "little") == len(content) - end


def holds_zip_member(content: Content) -> bool:
    return re.search(_MEMBER_START, content) is not None


def read_zip(content: Content, allowance: Allowance) -> dict[str, bytes]:
    import zipfile
    import zlib

    files = {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                # Other methods decompress without regard to the size that is asked for.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise ValueError(f"{member.filename!r} is neither stored nor deflated")
                require_inside(member.filename)
                allowance.spend(member.file_size)
                if not member.filename.endswith("/"):
                    with archive.open(member) as stream:
                        files[member.filename] = stream.read(member.file_size)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OverflowError,
        RuntimeError,
        ValueError,
    ) as error:
        raise ModelError(f"bad zip: {error}") from None
    return files


def append_zip(content: bytes, files: Mapping[str, bytes]) -> bytes:
    """Files are stored as they are, since readers of TFLite metadata map them in place."""
    import zipfile

    stream = io.BytesIO()
    stream.write(content)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return stream.getvalue()


def leaves_folder(name: str) -> bool:
    path = PureWindowsPath(name)  # which knows both kinds of separator, and drives
    return bool(path.anchor) or ".." in path.parts


def require_inside(name: str) -> None:
    if leaves_folder(name):
        raise ModelError(f"the path {name!r} leads out of its folder")
