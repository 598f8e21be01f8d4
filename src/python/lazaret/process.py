"""A command that runs on its own in a lasting sandbox."""
from __future__ import annotations

import contextlib
import dataclasses
import json
import socket
from typing import IO, Any, Generator

from .client import Client, Error
from .data import Data, send
from .result import Result, read_pieces


class Process:
    """It outlasts this object, the connection and the manager. Sandbox.start() and Sandbox.processes() make these."""

    def __init__(self, client: Client, sandbox_route: str, described: dict[str, Any]) -> None:
        self.id: str = described["id"]
        self.command: list[str] = described["command"]
        self.detached: bool = described["detached"]  # False for one of Sandbox.exec().
        self.output_dropped = 0  # The bytes that the latest output() has missed, as they were no longer kept.
        self._client = client
        self._route = f"{sandbox_route}/processes/{self.id}"

    def __repr__(self) -> str:
        return f"Process(id={self.id!r}, command={self.command!r})"

    def _with_output(self, result: Result) -> Result:
        if not self.detached:
            return result
        output = {"stdout": bytearray(), "stderr": bytearray()}
        for stream, piece in self.output(follow=False):
            output[stream] += piece
        return dataclasses.replace(result, stdout_bytes=bytes(output["stdout"]), stderr_bytes=bytes(output["stderr"]))

    def output(self, *, follow: bool = True) -> Generator[tuple[str, bytes], None, None]:
        """Yields "stdout" or "stderr", and bytes: what is kept, and with follow the rest as it comes."""
        dropped = self.output_dropped = 0

        def count(size: int) -> None:
            nonlocal dropped  # Each reader has a count of its own.
            dropped = self.output_dropped = dropped + size

        with self._client.open("GET", f"{self._route}/output?follow={json.dumps(follow)}") as response:
            yield from read_pieces(response, count)

    def write(self, data: Data | IO[bytes]) -> None:
        """Returns once its stdin has taken all of it."""
        send(self._client, "POST", f"{self._route}/stdin", data)

    def close_stdin(self) -> None:
        self._client.call("POST", f"{self._route}/stdin?close=true", b"")

    def signal(self, signal: int | str) -> None:
        """By number or name, to its process group. SIGKILL is to its whole tree."""
        self._client.call("POST", f"{self._route}/signal", {"signal": signal})

    def kill(self) -> None:
        """Kills its whole tree, if it is still running. Its verdict and output are kept."""
        try:
            self.signal("KILL")
        except Error as error:
            if error.status != 409:
                raise

    def resize(self, rows: int, columns: int) -> None:
        self._client.call("POST", f"{self._route}/resize", {"rows": rows, "columns": columns})

    def poll(self) -> Result | None:
        """None while it runs, and then as wait()."""
        result = Result.of(self._client.call("GET", self._route))
        return None if result.reason is None else self._with_output(result)

    def wait(self, timeout: float | None = None) -> Result:
        """Its result, with the output that is kept. After so many seconds it raises TimeoutError, and that runs on."""
        if timeout is None or timeout > 0:
            with contextlib.suppress(socket.timeout):
                with self._client.open("GET", f"{self._route}?wait=true", timeout=timeout) as response:
                    return self._with_output(Result.of(json.load(response)))
        if result := self.poll():
            return result
        raise TimeoutError(f"{self} is still running after {timeout} s")

    def remove(self) -> None:
        """Kills its whole tree, and forgets it."""
        self._client.call("DELETE", self._route)
