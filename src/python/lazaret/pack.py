"""A local tree as a tar stream, in memory that does not grow with its size."""
from __future__ import annotations

import os
import stat
import tarfile
from typing import Iterator

from .data import PIECE_SIZE
from .result import Copied

_TYPES = {stat.S_IFREG: tarfile.REGTYPE, stat.S_IFDIR: tarfile.DIRTYPE, stat.S_IFLNK: tarfile.SYMTYPE}


def _header(name: str, status: os.stat_result, target: str = "") -> bytes:
    info = tarfile.TarInfo(name)
    info.type, info.linkname = _TYPES[stat.S_IFMT(status.st_mode)], target
    info.mode = status.st_mode & 0o777
    info.size = status.st_size if info.isreg() else 0
    seconds, nanoseconds = divmod(max(status.st_mtime_ns, 0), 10**9)
    info.pax_headers = {"mtime": f"{seconds}.{nanoseconds:09}"}
    return info.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")


def _file(path: str, name: str, flags: int) -> Iterator[bytes]:
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | flags), "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"'{path}' was replaced while it was being read")
        yield _header(name, status)
        left = status.st_size
        while left:
            piece = file.read(min(left, PIECE_SIZE))
            if not piece:
                raise OSError(f"'{path}' shrank while it was being read")
            left -= len(piece)
            yield piece
        yield bytes(-status.st_size % tarfile.BLOCKSIZE)


def _entries(path: str, name: str, copied: Copied, is_top: bool = False) -> Iterator[bytes]:
    """Only the top is followed if it is a link."""
    status = os.stat(path, follow_symlinks=is_top)
    if stat.S_ISREG(status.st_mode):
        yield from _file(path, name, 0 if is_top else os.O_NOFOLLOW)
    elif stat.S_ISLNK(status.st_mode):
        yield _header(name, status, os.readlink(path))
    elif stat.S_ISDIR(status.st_mode):
        yield _header(name, status)
        with os.scandir(path) as children:
            for child in children:
                yield from _entries(child.path, f"{name}/{child.name}", copied)
    else:
        copied.leave(name.removeprefix("./"), "it is not a file, a directory or a link")


def pack(path: str, name: str, copied: Copied) -> Iterator[bytes]:
    """The stream in which path is called name. If it raises, the stream has no end, and so the upload fails."""
    copied.files_left_out.clear()  # A request may be sent again.
    batch = bytearray()
    for piece in _entries(path, name, copied, is_top=True):
        batch += piece
        if len(batch) >= PIECE_SIZE:
            yield bytes(batch)
            batch.clear()
    yield bytes(batch) + bytes(2 * tarfile.BLOCKSIZE)
