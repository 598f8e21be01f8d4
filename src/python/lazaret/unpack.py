"""Decides where the members of a download go. tree.py makes them."""
from __future__ import annotations

import itertools
import os
import stat
import tarfile
import tempfile
from typing import Iterable

from .result import Copied
from .tar import Member, Reader
from .tree import DIRECTORY, Level, Tree


def _split(path: str) -> list[str] | None:
    names = [name for name in path.split("/") if name not in ("", ".")]
    return None if path.startswith("/") or ".." in names or "\0" in path else names


def _read_report(text: bytes, copied: Copied) -> None:
    """What the sandbox says that it left out. The format is that of src/files/report.c."""
    for line in text.decode(errors="replace").split("\n"):
        letter, first, second, *_ = *line.split("\t"), "", ""
        if letter == "o":
            copied.leave(first, second)
        if letter == "n":
            copied.leave("...", f"{first} more are not named")
        if letter == "l":
            copied.ok = False


def _open_root(top: Member, top_name: str, local: str) -> tuple[Level, list[str]]:
    """The directory to write in, and the name there that stands for the top of the stream.

    Where that goes follows from the arguments alone. The workload chooses its type, and must gain nothing by that.
    """
    is_inside = local.endswith("/") and bool(top_name)
    path = local + top_name if is_inside else local
    if top.type == tarfile.DIRTYPE:
        is_new = not os.path.lexists(path)
        os.makedirs(path, top.mode & 0o777 | 0o700, exist_ok=True)
        fd = os.open(path, DIRECTORY | (os.O_NOFOLLOW if is_inside else 0))
        return Level("", fd, stat.S_IMODE(os.fstat(fd).st_mode) if is_new else None), []
    if top.type != tarfile.REGTYPE:
        raise tarfile.ReadError("the archive starts with neither a directory nor a file")
    directory, name = os.path.split(path)
    if not name or os.path.isdir(path):
        raise IsADirectoryError(f"'{path}' is a directory; to copy into it, end its name in a slash")
    os.makedirs(directory or ".", exist_ok=True)
    return Level("", os.open(directory or ".", DIRECTORY)), [name]


def unpack(pieces: Iterable[bytes], top_name: str, local: str, max_bytes: int) -> Copied:
    """Makes local a copy of what the stream calls top_name."""
    reader, copied = Reader(pieces), Copied()
    members, prefix = iter(reader), _split(top_name) or []
    if top := next(members, None):
        root, new_prefix = _open_root(top, "".join(prefix), local)

        def place(path: str) -> list[str] | None:
            names = _split(path)
            if names is None or names[:len(prefix)] != prefix or (new_prefix and names != prefix):
                return None
            return new_prefix + names[len(prefix):]

        with tempfile.TemporaryFile("w+") as links:
            tree = Tree(root, links, copied, max_bytes)
            try:
                for member in itertools.chain([top], () if new_prefix else members):
                    with tree.leaving_out(member.path):
                        tree.take(member, place(member.path), place(member.target), reader)
                tree.make_symlinks()
            finally:
                tree.leave_down_to(0)
    for member in members:  # What follows a single file.
        copied.leave(member.path, "it was not asked for")
    _read_report(reader.comment, copied)
    return copied
