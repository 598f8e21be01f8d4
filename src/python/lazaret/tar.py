"""Reads a hostile tar stream. tarfile would keep every header, and hold one of any size."""
from __future__ import annotations

import dataclasses
import os
import re
import sys
import tarfile
from typing import Iterable, Iterator

_MAX_EXTENSION = 1 << 20


@dataclasses.dataclass
class Member:
    type: bytes  # One of tarfile's.
    path: str
    target: str
    mode: int
    size: int
    mtime_ns: int


def _parse_records(data: bytes) -> dict[bytes, bytes]:
    records, at = {}, 0
    while at < len(data):
        match = re.compile(rb"(\d{1,9}) ([^=]+)=").match(data, at)
        end = at + int(match[1]) if match else 0
        if not match or not match.end() < end <= len(data):
            raise tarfile.ReadError("a pax header is malformed")
        records[match[2]], at = data[match.end():end - 1], end
    return records


def _parse_time(text: bytes) -> int:
    match = re.fullmatch(rb"(-?)(\d{1,18})(?:\.(\d*))?", text)
    if not match:
        raise tarfile.ReadError("a time is malformed")
    return int(match[1] + match[2] + (match[3] or b"")[:9].ljust(9, b"0"))


def _parse_header(block: bytes) -> tarfile.TarInfo:
    return tarfile.TarInfo.frombuf(block, sys.getfilesystemencoding(), "surrogateescape")


def _make_member(header: tarfile.TarInfo, records: dict[bytes, bytes]) -> Member:
    size = records.get(b"size", b"%d" % header.size)
    if not re.fullmatch(rb"\d{1,18}", size):
        raise tarfile.ReadError("a size is malformed")
    return Member(header.type, os.fsdecode(records.get(b"path", header.name)),
                  os.fsdecode(records.get(b"linkpath", header.linkname)), header.mode, int(size),
                  _parse_time(records.get(b"mtime", b"%d" % header.mtime)))


class Reader:
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.comment = b""  # Of a global header after the archive's end.
        self._pieces, self._piece = iter(pieces), memoryview(b"")
        self._content_left = 0

    def _take(self, size: int) -> Iterator[memoryview]:
        while size > 0:
            if not self._has_more():
                raise tarfile.ReadError("the archive is cut short")
            part, self._piece = self._piece[:size], self._piece[size:]
            size -= len(part)
            yield part

    def _read(self, size: int) -> bytes:
        return b"".join(self._take(size + -size % tarfile.BLOCKSIZE))[:size]

    def content(self) -> Iterator[memoryview]:
        """Of the latest member. What is not read is passed over."""
        for part in self._take(self._content_left):
            self._content_left -= len(part)
            yield part

    def _read_records(self, header: tarfile.TarInfo) -> dict[bytes, bytes]:
        if not 0 <= header.size <= _MAX_EXTENSION:
            raise tarfile.ReadError("a pax header is too large")
        return _parse_records(self._read(header.size))

    def _has_more(self) -> bool:
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        return bool(self._piece)

    def __iter__(self) -> Iterator[Member]:
        records: dict[bytes, bytes] = {}
        while any(block := self._read(tarfile.BLOCKSIZE)):
            header = _parse_header(block)
            if header.type == tarfile.XHDTYPE:
                records = self._read_records(header)
                continue
            member, records = _make_member(header, records), {}
            self._content_left = member.size
            yield member
            for _ in self._take(self._content_left + -member.size % tarfile.BLOCKSIZE):
                pass
        while self._has_more():  # Also since only its end says that the download is whole.
            if any(block := self._read(tarfile.BLOCKSIZE)):
                self.comment = self._read_records(_parse_header(block)).get(b"comment", b"")
