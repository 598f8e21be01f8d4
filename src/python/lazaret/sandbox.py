"""Lasting sandboxes."""
from __future__ import annotations

import builtins
import dataclasses
import json
import os
import posixpath
import socket
import stat
from typing import IO, Any, Callable, Iterator, Mapping, Sequence, TypeVar, Union, overload

from . import ports
from .cell import CodeResult
from .client import Client, Error, quote
from .data import Data, Limits, as_bytes, read_body, request_body, send
from .pack import pack
from .process import Process
from .result import Copied, Result, read_pieces
from .snapshot import Snapshot, locate
from .unpack import unpack

LocalPath = Union[str, "os.PathLike[str]"]
OnOutput = Callable[[str, bytes], object]
AnyResult = TypeVar("AnyResult", bound=Result)


def _limits(**given: str | float | None) -> Limits:
    return {key: value for key, value in given.items() if value is not None}


@dataclasses.dataclass(frozen=True)
class Entry:
    """One name in a directory."""
    name: str
    type: str  # "file", "directory", "link" or "other".
    size: int
    mode: int


class Sandbox:
    """Keeps its files and processes, until it is closed or has been idle for limits["idle"]."""

    def __init__(self, *, policy: str | None = None, files: Mapping[str, Data] | None = None,
                 env: Mapping[str, str] | None = None, limits: Limits | None = None, agent: str | None = None,
                 image: str | None = None, snapshot: Snapshot | str | None = None, user: str | None = None,
                 cwd: str | None = None, client: Client | None = None) -> None:
        snapshot, client = locate(snapshot, client)
        body = request_body(files=files, policy=policy, env=env, limits=limits, agent=agent, image=image,
                            snapshot=snapshot, user=user, cwd=cwd)
        self._bind(client, client.call("POST", "/v1/sandboxes", body))

    def _bind(self, client: Client, described: dict[str, Any]) -> None:
        self.id: str = described["id"]
        self.url: str = described["url"]
        self._client = client.at(self.url)
        self._route = f"/v1/sandboxes/{self.id}"

    @classmethod
    def attach(cls, id: str, *, client: Client | None = None) -> Sandbox:
        """One that exists, by its id. Where there are several nodes, give its url instead."""
        client = client or Client()
        node = client.at(id) if "://" in id else client
        return cls._of(client, node.call("GET", f"/v1/sandboxes/{quote(id.rpartition('/')[2])}"))

    @classmethod
    def _of(cls, client: Client, described: dict[str, Any]) -> Sandbox:
        sandbox = cls.__new__(cls)
        sandbox._bind(client, described)
        return sandbox

    def describe(self) -> dict[str, Any]:
        """Its limits, its verdict so far, and more. This does not count as use."""
        return dict(self._client.call("GET", self._route))

    def update(self, *, idle: str | float | None = None, lifetime: str | float | None = None) -> None:
        """idle counts from now, and lifetime from when it was made. Neither may be above the policy's."""
        self._client.call("PATCH", self._route, {"limits": _limits(idle=idle, lifetime=lifetime)})

    def pause(self) -> None:
        """Freezes it. Its processes are kept, and only its lifetime runs on."""
        self._client.call("POST", f"{self._route}/pause")

    def resume(self) -> None:
        """Lets it go on. Like a command, this waits until the machine has room."""
        self._client.call("POST", f"{self._route}/resume")

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Keeps its files as they are now, for other sandboxes to start from. Processes are not kept."""
        return Snapshot.of(self._client.call("POST", f"{self._route}/snapshots", request_body(name=name)), self._client)

    def _stream(self, route: str, body: dict[str, Any], make: Callable[[dict[str, Any]], AnyResult],
                on_output: OnOutput | None) -> AnyResult:
        output = {"stdout": bytearray(), "stderr": bytearray()}
        with self._client.open("POST", f"{self._route}/{route}", {**body, "stream": True}) as response:
            pieces = read_pieces(response)
            while True:
                try:
                    stream, piece = next(pieces)
                except StopIteration as end:
                    return dataclasses.replace(make(end.value), stdout_bytes=bytes(output["stdout"]),
                                               stderr_bytes=bytes(output["stderr"]))
                output[stream] += piece
                if on_output:
                    on_output(stream, piece)

    def exec(self, command: Sequence[str], *, stdin: Data | None = None, env: Mapping[str, str] | None = None,
             timeout: str | float | None = None, on_output: OnOutput | None = None, cwd: str | None = None,
             merge_stderr: bool = False, user: str | None = None, files: Mapping[str, Data] | None = None,
             outputs: Sequence[str] | None = None, output_limit: str | int | None = None) -> Result:
        """Runs a command. on_output gets "stdout" or "stderr", and the bytes, as they come."""
        body = request_body(stdin, files, command=command, env=env, cwd=cwd, merge_stderr=merge_stderr or None,
                            limits=_limits(timeout=timeout, output=output_limit) or None, user=user, outputs=outputs)
        return self._stream("exec", body, Result.of, on_output)

    def run_code(self, code: str, *, language: str | None = None, context: str | None = None,
                 timeout: str | float | None = None, on_output: OnOutput | None = None) -> CodeResult:
        """Runs a cell of "python", "bash" or "javascript". Its variables last for the next of the same context."""
        body = request_body(code=code, language=language, context=context, timeout=timeout)
        if on_output:
            return self._stream("code", body, CodeResult.of, on_output)
        return CodeResult.of(self._client.call("POST", f"{self._route}/code", body))

    def remove_context(self, context: str = "python") -> None:
        """Kills its interpreter. A context that was given no name has that of its language."""
        self._client.call("DELETE", f"{self._route}/contexts/{quote(context)}")

    def request(self, port: int, path: str = "/", *, method: str = "GET", body: Data | None = None,
                headers: Mapping[str, str] | None = None, timeout: float | None = 60,
                max_bytes: int = 64 << 20) -> ports.Response:
        """One HTTP request to a server on its loopback. The path is sent as it is. timeout bounds each silence."""
        with self._client.open(method, f"{self._route}/ports/{port}/{path.removeprefix('/')}",
                               None if body is None else as_bytes(body), headers=headers, timeout=timeout) as response:
            return ports.Response.of(response, max_bytes)

    def connect(self, port: int) -> socket.socket:
        """A connection to a server on its loopback, for any protocol."""
        return ports.connect(self._client, f"{self._route}/ports/{port}")

    def start(self, command: Sequence[str], *, stdin: Data | None = None, env: Mapping[str, str] | None = None,
              timeout: str | float | None = None, cwd: str | None = None, merge_stderr: bool = False,
              terminal: tuple[int, int] | None = None, user: str | None = None, files: Mapping[str, Data] | None = None,
              output_limit: str | int | None = None) -> Process:
        """Starts a detached process. Its stdin stays open unless it is given here. terminal is (rows, columns)."""
        size = {"rows": terminal[0], "columns": terminal[1]} if terminal else None
        body = request_body(stdin, files, command=command, env=env, cwd=cwd, merge_stderr=merge_stderr or None,
                            limits=_limits(timeout=timeout, output=output_limit) or None, terminal=size, user=user)
        return Process(self._client, self._route, self._client.call("POST", f"{self._route}/processes", body))

    def processes(self) -> builtins.list[Process]:
        """Those that run, and the detached ones that have ended and are still kept."""
        return [Process(self._client, self._route, each)
                for each in self._client.call("GET", f"{self._route}/processes")]

    def _file(self, path: str) -> str:
        return f"{self._route}/files/{quote(path)}"

    def write(self, path: str, data: Data | IO[bytes]) -> None:
        """If it fails, what was there stays."""
        send(self._client, "PUT", self._file(path), data)

    @overload
    def read(self, path: str) -> bytes: ...

    @overload
    def read(self, path: str, into: IO[bytes]) -> None: ...

    def read(self, path: str, into: IO[bytes] | None = None) -> bytes | None:
        """Returns a file's bytes, or writes them to a file object."""
        with self._client.open("GET", self._file(path)) as response:
            if response.headers.get_content_type() == "application/json":
                raise IsADirectoryError(path)
            pieces = read_body(response)
            if into is None:
                return b"".join(pieces)
            for piece in pieces:
                into.write(piece)
            return None

    def list(self, path: str = "") -> Iterator[Entry]:
        """What is right in a directory, in the order of the names."""
        query = "depth=1"
        while query:
            with self._client.open("GET", f"{self._file(path)}?{query}") as response:
                if response.headers.get_content_type() != "application/json":
                    raise NotADirectoryError(path)
                page = json.loads(b"".join(read_body(response)))
            for each in page["entries"]:
                yield Entry(each["name"], each["type"], each["size"], each["mode"])
            query = f"depth=1&after={quote(page['next'])}" if page["next"] else ""

    def remove(self, path: str) -> None:
        """A file, a link or a whole tree."""
        self._client.call("DELETE", self._file(path))

    def upload(self, local: LocalPath, remote: str = "") -> Copied:
        """Makes remote a copy of a tree or a file, or puts that into a remote that ends in a slash.

        An empty remote is the workspace, which gets a tree's contents, or the file.
        """
        source, directory, name = os.fspath(local), remote, "."
        if not stat.S_ISDIR(os.stat(source).st_mode) or remote.endswith("/"):
            directory, name = posixpath.split(remote)
            name = name or os.path.basename(os.path.abspath(source)) or "."
        copied = Copied()
        answer = self._client.call("PUT", f"{self._route}/archive/{quote(directory)}",
                                   lambda: pack(source, name, copied))
        for each in answer["files_left_out"]:
            copied.leave(each["path"], each["why"])
        copied.ok = "files_error" not in answer
        return copied

    def download(self, remote: str, local: LocalPath) -> Copied:
        """Makes local a copy of a tree or a file, or puts that into a local that ends in a slash."""
        with self._client.open("GET", f"{self._route}/archive/{quote(remote)}") as response:
            return unpack(read_body(response), posixpath.basename(remote.rstrip("/")), os.fspath(local),
                          int(response.headers["Lazaret-Max-Bytes"]))

    def close(self) -> None:
        try:
            self._client.call("DELETE", self._route)
        except Error as error:
            if error.status != 404:  # It may have expired.
                raise

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def sandboxes(client: Client | None = None) -> list[Sandbox]:
    """The caller's, oldest first."""
    node = client or Client()
    return [Sandbox._of(node, each) for each in node.call("GET", "/v1/sandboxes")]
