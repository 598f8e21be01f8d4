"""HTTP to the manager."""
from __future__ import annotations

import contextlib
import copy
import http.client
import json
import os
import random
import select
import socket
import ssl
import time
import urllib.parse
from typing import Any, Callable, Iterable, Iterator, Mapping, Union

from . import pool

_CONNECT_SECONDS = 30
# A node that is taken away says nothing. These notice that in a minute, however long a run is silent.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}

# JSON, bytes, or a function that gives the pieces of a stream, from its start each time.
Body = Union[dict[str, Any], bytes, Callable[[], Iterable[bytes]], None]


class Error(Exception):
    """The manager refused a request. A command that fails is no Error, but a Result."""

    def __init__(self, status: int, detail: str, retry_after: float | None = None, cause: str | None = None) -> None:
        super().__init__(status, detail, retry_after, cause)
        self.status, self.detail, self.retry_after, self.cause = status, detail, retry_after, cause

    @property
    def is_passing(self) -> bool:
        """Whether another try is safe and may help. A proxy's 503 has no cause, and a breaker is meant to stop us."""
        return self.cause == "unavailable"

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


class _TlsConnection(http.client.HTTPConnection):
    """The certificate may be for any of the names, so that one for a Service will do for all its nodes."""
    default_port = 443

    def __init__(self, netloc: str, names: list[str], context: ssl.SSLContext) -> None:
        super().__init__(netloc, timeout=_CONNECT_SECONDS)
        self.names, self.context = list(dict.fromkeys([*names, self.host])), context

    def connect(self) -> None:
        for name in self.names:
            super().connect()
            self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option in _KEEPALIVE.keys() & vars(socket).keys():  # macOS lacks one.
                self.sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), _KEEPALIVE[option])
            try:
                self.sock = self.context.wrap_socket(self.sock, server_hostname=name)
                return
            except ssl.SSLCertVerificationError:
                if name == self.names[-1]:
                    raise


def read_error(response: http.client.HTTPResponse) -> Error:
    problem = json.load(response) if response.headers.get_content_type() == "application/problem+json" else {}
    wait = response.headers.get("Retry-After", "")
    return Error(response.status, problem.get("detail", response.reason), float(wait) if wait.isdigit() else None,
                 problem.get("cause"))


def _until_refused(pieces: Iterable[bytes], sock: socket.socket) -> Iterator[bytes]:
    """The manager ends its sending once it has refused a body, and drops the rest. Only Linux lets us see that."""
    watch = select.poll() if hasattr(select, "POLLRDHUP") else None
    if watch:
        watch.register(sock, select.POLLRDHUP)
    for piece in pieces:
        if watch and watch.poll(0):
            raise BrokenPipeError
        yield piece


def _send(connection: http.client.HTTPConnection, method: str, target: str, body: Body,
          headers: dict[str, str]) -> http.client.HTTPResponse:
    data = json.dumps(body, ensure_ascii=False).encode() if isinstance(body, dict) else body
    try:
        connection.request(method, target, _until_refused(data(), connection.sock) if callable(data) else data, headers)
    except (BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
        # The manager has refused the body, and said why.
        connection.sock.settimeout(_CONNECT_SECONDS)
    return connection.getresponse()


def quote(text: str) -> str:
    return urllib.parse.quote(text, safe="", errors="surrogateescape")


def _default_address() -> str:
    own = os.path.join(os.environ.get("XDG_RUNTIME_DIR") or "/run", "lazaret.sock")
    return (os.environ.get("LAZARET_URL") or os.environ.get("LAZARET_SOCKET")
            or (own if os.path.exists(own) else "/run/lazaret.sock"))


class Client:
    """Where the manager is: the path of its socket, or an https URL and a token. Threads may share one."""

    def __init__(self, address: str | None = None, token: str | None = None, ca_file: str | None = None,
                 retries: int | None = None) -> None:
        self.address = address or _default_address()
        self.token = token or os.environ.get("LAZARET_TOKEN")
        self.ca_file = ca_file
        if "://" in self.address and not self.address.startswith("https://"):
            raise ValueError(f"'{self.address}' is neither an https URL nor the path of a socket")
        self._tls = ssl.create_default_context(cafile=ca_file) if "://" in self.address else None
        self._names = [urllib.parse.urlsplit(self.address).hostname or ""]
        self.retries = retries if retries is not None else 5 if self._tls else 0

    def at(self, url: str) -> Client:
        """The client for the node that a sandbox's url names."""
        other = copy.copy(self)
        if self._tls:
            other.address = url[:url.rindex("/v1/")]
        return other

    def connect(self) -> http.client.HTTPConnection:
        connection = (_TlsConnection(urllib.parse.urlsplit(self.address).netloc, self._names, self._tls) if self._tls
                      else _UnixConnection(self.address))
        try:
            connection.connect()
        except BaseException:
            connection.close()
            raise
        return connection

    def target(self, route: str) -> str:
        return urllib.parse.urlsplit(self.address).path.rstrip("/") + route if self._tls else route

    def headers(self, **others: str) -> dict[str, str]:
        return {**others, "Authorization": f"Bearer {self.token.strip()}"} if self._tls and self.token else others

    @contextlib.contextmanager
    def open(self, method: str, route: str, body: Body = None, *, is_repeatable: bool = True,
             timeout: float | None = None,
             headers: Mapping[str, str] | None = None) -> Iterator[http.client.HTTPResponse]:
        """One request. To leave early cancels it.

        It is sent again only if it is known to have started nothing. A connection that breaks later says no such thing.
        """
        key = (self.address, self.ca_file, *self._names)
        kind = "application/json" if isinstance(body, dict) else "application/octet-stream"
        has_kind = body is None or any(name.lower() == "content-type" for name in headers or {})
        sent = self.headers(**({} if has_kind else {"Content-Type": kind}), **(headers or {}))
        for tries_left in range(self.retries, -1, -1):
            try:  # Another try takes a new one, which may lead to another node.
                connection = (tries_left == self.retries and pool.take(key)) or self.connect()
            except OSError as failure:
                if not tries_left or isinstance(failure, ssl.SSLCertVerificationError):
                    raise
            else:
                with contextlib.ExitStack() as cleanup:
                    cleanup.callback(connection.close)
                    with pool.cancellation.get().watch(connection.sock):
                        connection.sock.settimeout(timeout)
                        response = _send(connection, method, self.target(route), body, sent)
                        is_answer = response.status < 300 or "Lazaret-Port" in response.headers
                        error = None if is_answer else read_error(response)
                        if not error:
                            yield response
                    if not error:
                        if response.isclosed() and not response.length and connection.sock:
                            cleanup.pop_all()
                            pool.keep(key, connection)
                        return
                    if not tries_left or not error.is_passing or not is_repeatable:
                        raise error
            time.sleep(random.uniform(0.5, 1.5))

    def call(self, method: str, route: str, body: Body = None, *, is_repeatable: bool = True) -> Any:
        """The same for a short answer: its JSON, or None if it is empty."""
        with self.open(method, route, body, is_repeatable=is_repeatable) as response:
            return json.loads(response.read() or "null")
