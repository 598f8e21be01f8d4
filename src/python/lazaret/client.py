"""HTTP to the manager."""
from __future__ import annotations

import contextlib
import http.client
import json
import os
import socket
import ssl
import urllib.parse
from typing import Any, Iterator


class Error(Exception):
    """The manager refused a request. A command that fails is no Error, but a Result."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None) -> None:
        super().__init__(status, detail, retry_after)
        self.status, self.detail, self.retry_after = status, detail, retry_after

    def __str__(self) -> str:
        return f"{self.detail} ({self.status})"


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        try:
            self.sock.connect(self.path)
        except OSError as error:
            raise ConnectionError(f"connect to '{self.path}' (is 'lazaret serve' running?): {error.strerror}") from None


def _default_address() -> str:
    own = os.path.join(os.environ.get("XDG_RUNTIME_DIR") or "/run", "lazaret.sock")
    return (os.environ.get("LAZARET_URL") or os.environ.get("LAZARET_SOCKET")
            or (own if os.path.exists(own) else "/run/lazaret.sock"))


class Client:
    """Where the manager is: the path of its socket, or an https URL and a token. Threads may share one."""

    def __init__(self, address: str | None = None, token: str | None = None, ca_file: str | None = None) -> None:
        self.address = address or _default_address()
        self.token = token or os.environ.get("LAZARET_TOKEN")
        self.ca_file = ca_file
        if "://" in self.address and not self.address.startswith("https://"):
            raise ValueError(f"'{self.address}' is neither an https URL nor the path of a socket")
        self._tls = ssl.create_default_context(cafile=ca_file) if "://" in self.address else None

    def at(self, url: str) -> Client:
        """The client for the node that a sandbox's url names."""
        return Client(url[:url.rindex("/v1/")], self.token, self.ca_file) if self._tls else self

    @contextlib.contextmanager
    def open(self, method: str, route: str, body: bytes | dict[str, Any] | None = None
             ) -> Iterator[http.client.HTTPResponse]:
        """One request, on a connection of its own. To leave early cancels it."""
        url = urllib.parse.urlsplit(self.address if self._tls else "")
        connection = (http.client.HTTPSConnection(url.netloc, context=self._tls) if self._tls
                      else _UnixConnection(self.address))
        headers = {"Content-Type": "application/json" if isinstance(body, dict) else "application/octet-stream"}
        if self._tls and self.token:
            headers["Authorization"] = f"Bearer {self.token.strip()}"
        with contextlib.closing(connection):
            data = json.dumps(body, ensure_ascii=False).encode() if isinstance(body, dict) else body
            connection.request(method, url.path.rstrip("/") + route, data, headers)
            response = connection.getresponse()
            if response.status >= 300:
                is_problem = response.headers.get_content_type() == "application/problem+json"
                wait = response.headers.get("Retry-After", "")
                raise Error(response.status, json.load(response)["detail"] if is_problem else response.reason,
                            float(wait) if wait.isdigit() else None)
            yield response
