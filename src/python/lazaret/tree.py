"""Makes the members of a hostile tar stream in a local directory, by the rules of `lazaret sandbox cp`.

Each name is reached from that directory's fd, through no link. Each file is a new inode, so nothing is written through
a link of either kind that was there. Memory does not grow with the stream.
"""
from __future__ import annotations

import contextlib
import dataclasses
import errno
import json
import os
import secrets
import stat
import tarfile
from typing import IO, Iterable, Iterator

from .links import stays_inside
from .result import Copied
from .tar import Member, Reader

DIRECTORY = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0)
_MAX_DEPTH = 256
_BASE_ENTRIES = 200_000  # Empty files and directories fill a disk too.
# What a name can cause. Any other error is the machine's, and is raised.
_NAME_ERRORS = errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ, errno.ENOENT


@dataclasses.dataclass
class Level:
    """An open directory. It gets its mode and time as the stream leaves it, so nothing is kept of the others."""
    name: str
    fd: int
    mode: int | None = None
    mtime_ns: int | None = None


def _lstat(name: str, dir_fd: int) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=dir_fd)
    except FileNotFoundError:
        return None


def _allowed_mode(old: os.stat_result | None) -> int:
    """Nobody else gains access to a name, except to run what they could read."""
    if not old or not stat.S_ISREG(old.st_mode):
        return 0o777
    return 0o700 | old.st_mode & 0o077 | (old.st_mode & 0o044) >> 2


class Tree:
    def __init__(self, root: Level, links: IO[str], copied: Copied, max_bytes: int) -> None:
        self.levels, self.links, self.copied = [root], links, copied
        self.bytes_left = max_bytes
        self.entries_left = _BASE_ENTRIES + max_bytes // 1024

    def leave_down_to(self, depth: int) -> None:
        while len(self.levels) > depth:
            level = self.levels.pop()
            try:
                if level.mode is not None:
                    os.fchmod(level.fd, level.mode)
                if level.mtime_ns is not None:
                    os.utime(level.fd, ns=(level.mtime_ns, level.mtime_ns))
            except PermissionError:  # It was there, and is another user's.
                pass
            finally:
                os.close(level.fd)

    def enter(self, names: list[str], mode: int = 0o777) -> Level:
        """Makes what is missing. One that is entered again gets back the mode and time that it had."""
        for depth, name in enumerate(names, 1):
            if depth < len(self.levels) and self.levels[depth].name == name:
                continue
            self.leave_down_to(depth)
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, (mode if depth == len(names) else 0o777) | 0o700, dir_fd=self.levels[-1].fd)
                self.entries_left -= 1
            fd = os.open(name, DIRECTORY | os.O_NOFOLLOW, dir_fd=self.levels[-1].fd)
            status = os.fstat(fd)
            self.levels.append(Level(name, fd, stat.S_IMODE(status.st_mode), status.st_mtime_ns))
            if status.st_uid == os.geteuid() and ~status.st_mode & 0o700:
                os.fchmod(fd, status.st_mode | 0o700)
        self.leave_down_to(len(names) + 1)
        return self.levels[-1]

    @contextlib.contextmanager
    def replacing(self, names: list[str]) -> Iterator[tuple[str, int]]:
        """Gives a name and a directory to make a draft at, which then takes the place of what was there."""
        dir_fd, draft = self.enter(names[:-1]).fd, f".lazaret-{secrets.token_hex(8)}"
        try:
            yield draft, dir_fd
            os.rename(draft, names[-1], src_dir_fd=dir_fd, dst_dir_fd=dir_fd)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=dir_fd)

    def make_directory(self, names: list[str], member: Member) -> None:
        level = self.enter(names, member.mode & 0o777)
        level.mtime_ns = member.mtime_ns
        if level.mode is not None:
            level.mode &= member.mode | 0o7000  # Those bits can only be its parent's, or its own from before.

    def make_file(self, names: list[str], member: Member, content: Iterable[memoryview]) -> None:
        with self.replacing(names) as (draft, dir_fd):
            old = _lstat(names[-1], dir_fd)
            mode = member.mode & _allowed_mode(old)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=dir_fd), "wb") as file:
                file.writelines(content)
                file.flush()
                if old and stat.S_ISREG(old.st_mode):  # Otherwise the umask has its say.
                    os.fchmod(file.fileno(), mode)
                os.utime(file.fileno(), ns=(member.mtime_ns, member.mtime_ns))

    def make_hard_link(self, names: list[str], member: Member, target: list[str]) -> None:
        """The target must be a file of this stream. A sandbox does not know the time of one that it was not given."""
        with contextlib.ExitStack() as stack:
            from_fd = self.levels[0].fd
            for name in target[:-1]:
                from_fd = os.open(name, DIRECTORY | os.O_NOFOLLOW, dir_fd=from_fd)
                stack.callback(os.close, from_fd)
            status = os.lstat(target[-1], dir_fd=from_fd)
            has_its_time = status.st_mtime_ns in {member.mtime_ns // unit * unit for unit in (1, 100, 10**9)}
            if not stat.S_ISREG(status.st_mode) or status.st_mode & 0o6000 or not has_its_time:
                return self.copied.leave(member.path, "it is a hard link to a file that was not copied")
            with self.replacing(names) as (draft, dir_fd):
                os.link(target[-1], draft, src_dir_fd=from_fd, dst_dir_fd=dir_fd, follow_symlinks=False)
                os.chmod(draft, status.st_mode & _allowed_mode(_lstat(names[-1], dir_fd)), dir_fd=dir_fd)

    def make_symlinks(self) -> None:
        """One may lead out by way of another that is made after it, so each is checked again once all are made."""
        for is_made in False, True:
            self.links.seek(0)
            for names, path, target, mtime_ns in map(json.loads, self.links):
                with self.leaving_out(path):
                    is_safe = stays_inside(self.levels[0].fd, names, target)
                    if not is_made and is_safe:
                        with self.replacing(names) as (draft, dir_fd):
                            os.symlink(target, draft, dir_fd=dir_fd)
                            os.utime(draft, ns=(mtime_ns, mtime_ns), dir_fd=dir_fd, follow_symlinks=False)
                    elif not is_safe and (not is_made or self.has_symlink(names, target)):
                        self.copied.leave(path, "it is a symbolic link that leads out of the tree")
                        if is_made:
                            os.unlink(names[-1], dir_fd=self.enter(names[:-1]).fd)

    def has_symlink(self, names: list[str], target: str) -> bool:
        try:
            return os.readlink(names[-1], dir_fd=self.enter(names[:-1]).fd) == target
        except OSError:
            return False

    @contextlib.contextmanager
    def leaving_out(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _NAME_ERRORS:
                raise
            self.copied.leave(path, os.strerror(error.errno))
            self.copied.ok = False

    def book(self, member: Member, names: list[str]) -> bool:
        """Counts it against the limits, or leaves it out. Directories count as they are made."""
        if len(names) > _MAX_DEPTH:
            self.copied.leave(member.path, "it lies too deep")
            return False
        if member.size > self.bytes_left or self.entries_left <= 0:
            self.copied.leave(member.path, "the copy would be larger than the sandbox can hold")
            return False
        self.bytes_left -= member.size
        self.entries_left -= member.type != tarfile.DIRTYPE
        return True

    def take(self, member: Member, names: list[str] | None, target: list[str] | None, reader: Reader) -> None:
        if names is None or (not names and member.type != tarfile.DIRTYPE):
            self.copied.leave(member.path, "it was not asked for")
        elif not self.book(member, names):
            self.copied.ok = False
        elif member.type == tarfile.DIRTYPE:
            self.make_directory(names, member)
        elif member.type == tarfile.REGTYPE:
            self.make_file(names, member, reader.content())
        elif member.type == tarfile.LNKTYPE and target:
            self.make_hard_link(names, member, target)
        elif member.type == tarfile.LNKTYPE:
            self.copied.leave(member.path, "it is a hard link that leads out of the tree")
        elif member.type != tarfile.SYMTYPE:
            self.copied.leave(member.path, "it is neither a file nor a directory")
        elif not self.has_symlink(names, member.target):  # Then nothing would arrive, wherever it leads.
            print(json.dumps([names, member.path, member.target, member.mtime_ns]), file=self.links)
