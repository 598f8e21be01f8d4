"""Connections that are kept for the next request, and those that a task is waiting on."""
from __future__ import annotations

import atexit
import collections
import contextlib
import contextvars
import http.client
import os
import selectors
import socket
import threading
import time
from typing import Hashable, Iterator

_MOST_KEPT = 64
# Below the manager's patience, so that it does not close one just as we use it.
_KEPT_SECONDS = 10
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_kept: dict[Hashable, collections.deque[tuple[float, http.client.HTTPConnection]]] = {}


def _of(key: Hashable) -> collections.deque[tuple[float, http.client.HTTPConnection]]:
    """A child shares its parent's sockets, and the manager knows a caller by the uid that has connected."""
    return _kept.setdefault((key, os.getpid(), getattr(os, "geteuid", int)()), collections.deque())


def _has_ended(connection: http.client.HTTPConnection) -> bool:
    with _Selector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))


def take(key: Hashable) -> http.client.HTTPConnection | None:
    with contextlib.suppress(IndexError):
        while True:
            since, connection = _of(key).pop()
            if time.monotonic() < since + _KEPT_SECONDS and not _has_ended(connection):
                return connection
            connection.close()
    return None


def keep(key: Hashable, connection: http.client.HTTPConnection) -> None:
    if len(_of(key)) < _MOST_KEPT:
        _of(key).append((time.monotonic(), connection))
    else:
        connection.close()


@atexit.register
def _close_all() -> None:
    for kept in list(_kept.values()):
        while kept:
            kept.pop()[1].close()


class Cancellation:
    """Lets one thread break off the requests of another. The manager takes that as a cancel."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._is_due = False

    def cancel(self) -> None:
        with self._lock:
            self._is_due = True
            for each in self._sockets:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(each, socket.SHUT_RDWR)  # Not TLS's own, which its reader would not survive.

    @contextlib.contextmanager
    def watch(self, sock: socket.socket) -> Iterator[None]:
        with self._lock:
            if self._is_due:
                raise ConnectionAbortedError("the request was cancelled")
            self._sockets.add(sock)
        try:
            yield
        finally:
            with self._lock:
                self._sockets.discard(sock)


cancellation: contextvars.ContextVar[Cancellation] = contextvars.ContextVar("cancellation", default=Cancellation())
