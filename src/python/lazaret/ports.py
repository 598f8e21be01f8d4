"""Reaching a server in a sandbox."""
from __future__ import annotations

import dataclasses
import email.message
import http.client
import io
import socket
from typing import Any

from .client import Client, read_error
from .data import read_body


@dataclasses.dataclass(frozen=True)
class Response:
    """What the server has answered, whatever its status."""
    status: int
    headers: email.message.Message = dataclasses.field(repr=False)
    body: bytes = dataclasses.field(repr=False)

    @classmethod
    def of(cls, response: http.client.HTTPResponse, max_bytes: int) -> Response:
        body = bytearray()
        for piece in read_body(response):
            body += piece
            if len(body) > max_bytes:
                raise ValueError(f"the server's answer is larger than max_bytes, which is {max_bytes}")
        return cls(response.status, response.headers, bytes(body))

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


class _Unbuffered:
    """So that to read an answer's head takes nothing of what follows it."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock

    def makefile(self, mode: str) -> io.RawIOBase:
        return self._sock.makefile("rb", buffering=0)


def connect(client: Client, route: str) -> socket.socket:
    connection = client.connect()
    try:
        connection.request("GET", client.target(route), headers=client.headers(Connection="Upgrade", Upgrade="tcp"))
        reader: Any = _Unbuffered(connection.sock)
        with http.client.HTTPResponse(reader) as response:
            response.begin()
            if response.status != 101:
                raise read_error(response)
    except BaseException:
        connection.close()
        raise
    sock: socket.socket = connection.sock
    sock.settimeout(None)
    return sock
