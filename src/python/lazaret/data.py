"""Bodies: JSON for a command, and bytes or a stream for a file or for stdin."""
from __future__ import annotations

import base64
import http.client
from typing import IO, Any, Iterator, Mapping, Union

from .client import Client

Data = Union[str, bytes]
Limits = Mapping[str, Union[str, float]]

PIECE_SIZE = 256 << 10


def as_bytes(data: Data) -> bytes:
    return data.encode() if isinstance(data, str) else data


def request_body(stdin: Data | None = None, files: Mapping[str, Data] | None = None, **rest: Any) -> dict[str, Any]:
    for key in "command", "outputs":
        if isinstance(rest.get(key), str):
            raise TypeError(f"{key} is a list of strings, not one string")
    body = {key: dict(value) if isinstance(value, Mapping) else value
            for key, value in rest.items() if value is not None}
    if stdin is not None:
        body["stdin_base64"] = base64.b64encode(as_bytes(stdin)).decode()
    if files:
        body["files"] = {name: base64.b64encode(as_bytes(data)).decode() for name, data in files.items()}
    return body


def send(client: Client, method: str, route: str, data: Data | IO[bytes]) -> None:
    """Sends bytes, or the rest of a file object, which is never held whole."""
    if isinstance(data, (str, bytes, bytearray, memoryview)):
        client.call(method, route, as_bytes(data))
        return
    file = data
    start = file.tell() if hasattr(file, "seekable") and file.seekable() else None
    read = getattr(file, "read1", file.read)  # The first does not wait for a pipe to fill the piece.

    def pieces() -> Iterator[bytes]:
        if start is not None:
            file.seek(start)
        while piece := read(PIECE_SIZE):
            yield piece

    client.call(method, route, pieces, is_repeatable=start is not None)


def read_body(response: http.client.HTTPResponse) -> Iterator[bytes]:
    """Raises ConnectionError if it is cut short, where a plain read(size) may only return less."""
    try:
        while piece := response.read(PIECE_SIZE):
            yield piece
        if not response.length:
            return
    except http.client.IncompleteRead:
        pass
    raise ConnectionError("the download broke off before its end")
