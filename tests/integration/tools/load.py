"""Usage: load.py CHECK [ARGUMENT]... Many requests at once, by the shipped client, to $LAZARET_SOCKET."""
import contextlib
import http.client
import json
import os
import resource
import select
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import lazaret

T = TypeVar("T")
MIB = 1 << 20
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def at_once(count: int, step: Callable[[int], T]) -> list[T]:
    gate = threading.Barrier(count)

    def go(number: int) -> T:
        gate.wait()
        return step(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(go, range(count)))


def burst(count: str) -> None:
    outputs = at_once(int(count), lambda number: lazaret.run(["echo", str(number)]).stdout)
    assert outputs == [f"{number}\n" for number in range(int(count))]


def beside_printers() -> None:
    def print_much(_: int) -> tuple[str | None, int]:
        result = lazaret.run(["sh", "-c", "yes 0123456789abcde | head -c 16000000"], agent="loud")
        return result.reason, len(result.stdout_bytes)

    with ThreadPoolExecutor(1) as aside:
        printers = aside.submit(lambda: at_once(48, print_much))
        while not printers.done():
            result = lazaret.run(["sh", "-c", "sleep 0.3; head -c 3000000 /dev/zero"], agent="quiet",
                                 limits={"timeout": 10})
            assert result.ok and len(result.stdout_bytes) == 3000000, result.verdict
        assert set(printers.result()) == {("exited", 16000000)}, printers.result()


def many_printers() -> None:
    body = {"command": ["sh", "-c", "yes | head -c 16000000; sleep 0.5"]}

    def print_much(number: int) -> bool:
        with lazaret.Client().open("POST", "/v1/runs", {**body, "agent": f"a{number % 12}"}) as response:
            start = response.read(4096)
            return b'"exited"' in start and len(response.read()) > 23000000

    assert all(at_once(48, print_much))


def large_body_and_stream() -> None:
    with lazaret.Sandbox() as sandbox:
        result = sandbox.exec(["sh", "-c", "wc -c >&2; head -c 3000000 /dev/zero"], stdin="x" * 46 * MIB)
        assert result.stderr == f"{46 * MIB}\n" and len(result.stdout_bytes) == 3000000


def with_buffers_full() -> None:
    """Twelve results that nobody reads take the agent's share."""
    def send(route: str, script: str) -> socket.socket:
        body = json.dumps({"command": ["sh", "-c", script]})
        peer = socket.socket(socket.AF_UNIX)
        peer.connect(os.environ["LAZARET_SOCKET"])
        peer.sendall(f"POST {route} HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        return peer

    def await_busy(sandbox: lazaret.Sandbox, is_busy: bool) -> None:
        deadline = time.monotonic() + 30
        while sandbox.describe()["busy"] != is_busy:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    first, second = lazaret.Sandbox(), lazaret.Sandbox()
    with contextlib.ExitStack() as held:
        for _ in range(12):
            assert held.enter_context(send("/v1/runs", "yes | head -c 16000000")).recv(12) == b"HTTP/1.1 200"
        waiting = [held.enter_context(send(f"/v1/sandboxes/{each.id}/exec", "yes")) for each in (first, second)]
        assert not select.select(waiting, [], [], 2)[0], "they have found room"
        assert lazaret.run(["echo", "small"]).stdout == "small\n"
        waiting[0].close()
        await_busy(first, False)
        first.close()
        second.close()


def large_results() -> None:
    text = '\u20ac"\\\n\x01a\U0001f600'.encode() * 200000
    for data in text, text + b"\xff" + text, text + b"\xe2\x82", b"\x01" * 3 * MIB, text[:13]:
        result = lazaret.run(["sh", "-c", 'cat in; tail -c 70000 in >&2; mkdir out; cp in "out/a\\"b"; : >out/empty'],
                             files={"in": data}, outputs=["out"])
        assert result.stdout_bytes == data and result.stderr_bytes == data[-70000:]
        assert result.files == {'out/a"b': data, "out/empty": b""}


def large_bodies() -> None:
    data = b"x" * 20 * MIB
    counts = at_once(12, lambda _: lazaret.run(["wc", "-c"], stdin=data).stdout)
    assert set(counts) == {f"{len(data)}\n"}
    pieces = [b'{"command": ["wc", "-c"], "stdin": "', *[b"x" * MIB] * 20, b'"}']
    chunked = at_once(12, lambda _: str(lazaret.Client().call("POST", "/v1/runs", lambda: pieces)["stdout"]))
    assert set(chunked) == set(counts)


def large_among_small() -> None:
    done = threading.Event()

    def keep_busy(number: int) -> None:
        while not done.is_set():
            assert lazaret.run(["sleep", f"0.{number + 2}"], agent=f"small{number % 2}", limits={"memory": "64M"}).ok

    with ThreadPoolExecutor(1) as aside:
        small = aside.submit(lambda: at_once(8, keep_busy))
        time.sleep(1)
        try:
            for agent in "large", "small0":
                assert lazaret.run(["true"], agent=agent, limits={"memory": "256M"}).ok
        finally:
            done.set()
        small.result()


def through_kills(sandbox_id: str, stop: str) -> None:
    """An answer may be lost, but one that comes is true, and an id is run once however often it is sent."""
    sandbox = lazaret.Sandbox.attach(sandbox_id)
    print("attached", flush=True)
    answered: list[str] = []
    reasons: Counter[str | None] = Counter()

    def work(worker: int) -> None:
        number = 0
        while not os.path.exists(stop):
            name = f"{worker}-{number}"
            try:
                if worker % 2:
                    number += 1
                    if sandbox.exec(["sh", "-c", f"echo {name} >>log"]).ok:
                        answered.append(name)
                    continue
                first = lazaret.run(["echo", name], id=name)
                assert first.stdout in ("", name + "\n"), first.stdout
                reasons[first.reason] += 1
                assert lazaret.run(["echo", name], id=name).verdict["sandbox"] == first.verdict["sandbox"]
                number += 1
            except (lazaret.Error, OSError, http.client.HTTPException):
                time.sleep(0.02)

    at_once(6, work)
    lines = sandbox.read("log").decode().split()
    assert answered and len(lines) == len(set(lines)) and set(answered) <= set(lines)
    assert reasons["exited"], reasons


def beside_stalled(token: str, ca_file: str) -> None:
    context = ssl.create_default_context(cafile=ca_file)
    with contextlib.ExitStack() as held:
        for number in range(600):
            peer = held.enter_context(socket.create_connection(("127.0.0.1", 8443)))
            if number % 3 == 1:
                peer.sendall(b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03")
            if number % 3 == 2:
                peer = held.enter_context(context.wrap_socket(peer, server_hostname="127.0.0.1"))
                peer.sendall(f"POST /v1/runs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n"
                             "Content-Length: 99\r\n\r\n{".encode())
        assert lazaret.run(["true"], client=lazaret.Client("https://127.0.0.1:8443", token, ca_file, 0)).ok


def with_all_connections(*command: str) -> None:
    with contextlib.ExitStack() as held:
        for _ in range(2049):
            last = held.enter_context(socket.socket(socket.AF_UNIX))
            last.connect(os.environ["LAZARET_SOCKET"])
        assert last.recv(100).startswith(b"HTTP/1.1 429")
        subprocess.run(command, check=True)


globals()[sys.argv[1]](*sys.argv[2:])
