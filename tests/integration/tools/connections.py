"""Usage: connections.py CHECK SOCKET|tls API_PID. The checks of http.bats, which need control of each byte."""
import contextlib
import http.client
import json
import os
import select
import socket
import ssl
import subprocess
import sys
import time
from typing import Any, Callable

CHECK, WAY, API = sys.argv[1:]
PATIENCE = float(os.environ["LAZARET_PATIENCE"])
MIB = 1 << 20


def connect() -> socket.socket:
    if WAY == "tls":
        plain = socket.create_connection(("127.0.0.1", 8443), PATIENCE)
        return ssl.create_default_context(cafile="cert.pem").wrap_socket(plain, server_hostname="127.0.0.1")
    peer = socket.socket(socket.AF_UNIX)
    peer.connect(WAY)
    peer.settimeout(PATIENCE)
    return peer


def head(target: str, *headers: str) -> bytes:
    lines = [f"{target} HTTP/1.1", "Host: node", "Authorization: Bearer token-of-the-agent", *headers, "", ""]
    return "\r\n".join(lines).encode()


def whole(target: str, body: object, *headers: str) -> bytes:
    text = json.dumps(body).encode()
    return head(target, f"Content-Length: {len(text)}", *headers) + text


def answer(peer: socket.socket) -> http.client.HTTPResponse:
    response = http.client.HTTPResponse(peer)
    response.begin()
    return response


def ask(request: bytes) -> Any:
    with connect() as peer:
        peer.sendall(request)
        response = answer(peer)
        assert response.status < 300, response.read()
        return json.loads(response.read() or "null")


def rest(peer: socket.socket) -> bytes:
    return peer.makefile("rb").read()


def create() -> str:
    return "/v1/sandboxes/" + str(ask(whole("POST /v1/sandboxes", {}))["id"])


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it never came to hold"
        time.sleep(0.02)


def sockets() -> set[str]:
    """The manager's, by inode."""
    links = set()
    for fd in os.listdir(f"/proc/{API}/fd"):
        with contextlib.suppress(FileNotFoundError):
            links.add(os.readlink(f"/proc/{API}/fd/{fd}"))
    return {link for link in links if link.startswith("socket:")}


def is_running(command: str) -> bool:
    return subprocess.run(["pgrep", "-fx", command], stdout=subprocess.DEVNULL).returncode == 0


def keep_alive() -> None:
    before = sockets()
    for _ in range(100):
        with connect() as peer:
            for route, status in ("/healthz", 200), ("/v1/other", 404), ("/v1/sandboxes", 200):
                peer.sendall(head(f"GET {route}"))
                response = answer(peer)
                assert response.status == status and not response.will_close and response.read()
    wait_until(lambda: sockets() <= before)


def idle() -> None:
    for following, expected in (b"", b""), (head("GET /healthz")[:-2], b"HTTP/1.1 408"):
        with connect() as peer:
            peer.sendall(head("GET /healthz"))
            answer(peer).read()
            peer.sendall(following)
            assert rest(peer)[:12] == expected


def pipelined() -> None:
    slow = whole("POST /v1/runs", {"command": ["sh", "-c", "sleep 0.3; echo first"]})
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in b'{"command": ["echo", "second"]}') + b"0\r\n\r\n"
    chunked = head("POST /v1/runs", "Transfer-Encoding: chunked") + chunks
    with connect() as peer:
        peer.sendall(slow + chunked + head("GET /healthz", "Connection: close"))
        first, second, third = rest(peer).split(b"HTTP/1.1 200 ")[1:]
    assert b'"stdout":"first\\n"' in first and b'"stdout":"second\\n"' in second and b'"ok"' in third


def ambiguous() -> None:
    for headers in (["Content-Length: 5", "Transfer-Encoding: chunked"], ["Content-Length: 0", "Content-Length: 5"],
                    ["Transfer-Encoding: gzip"]):
        with connect() as peer:
            peer.sendall(head("GET /healthz", *headers) + b"0\r\n\r\n" + head("GET /healthz"))
            text = rest(peer)
            assert text.startswith(b"HTTP/1.1 400") and b"HTTP/1.1 200" not in text, text


def early_refusal() -> None:
    with connect() as peer:
        peer.sendall(head("PUT /v1/sandboxes/absent/files/a", f"Content-Length: {80 * MIB}") + bytes(80 * MIB))
        response = answer(peer)
        assert response.status == 404 and response.will_close and b"there is no" in response.read()


def endless_body() -> None:
    deadline = time.monotonic() + PATIENCE
    with connect() as peer, contextlib.suppress(ConnectionError, ssl.SSLError):
        peer.sendall(head("PUT /v1/sandboxes/absent/files/a", "Transfer-Encoding: chunked"))
        while time.monotonic() < deadline:
            peer.sendall(b"100000\r\n" + bytes(MIB) + b"\r\n")
        sys.exit("it is still being read")


def stalled_reader() -> None:
    box = create()
    command = {"command": ["sh", "-c", f"yes | head -c {32 * MIB}; touch done"], "stream": True}
    with connect() as peer:
        peer.sendall(whole(f"POST {box}/exec", command))
        response = answer(peer)
        time.sleep(3)
        assert ask(head(f"GET {box}/files/")) == []
        lines = [json.loads(line) for line in response]
    assert sum(len(line["stdout"]) for line in lines) == 32 * MIB and lines[-1]["exit_code"] == 0, lines[-1]


def stalled_process() -> None:
    box = create()
    command = {"command": ["sh", "-c", "until [ -e go ]; do sleep 0.05; done; wc -c"]}
    process = f"{box}/processes/" + ask(whole(f"POST {box}/processes", command))["id"]
    piece, sent, total = bytes(4096), 0, 64 * MIB
    with connect() as peer:
        peer.sendall(head(f"POST {process}/stdin?close=true", f"Content-Length: {total}"))
        while sent < total and select.select([], [peer], [], 3)[1]:
            peer.sendall(piece)
            sent += len(piece)
        assert sent < total / 2
        ask(whole(f"PUT {box}/files/go", ""))
        peer.sendall(bytes(total - sent))
        assert answer(peer).status == 204
    with connect() as peer:
        peer.sendall(head(f"GET {process}/output"))
        assert json.loads(answer(peer).readline())["stdout"] == f"{total}\n"


def unread_answer() -> None:
    box = create()
    before = sockets()
    with connect() as peer:
        peer.sendall(whole(f"POST {box}/exec", {"command": ["sh", "-c", f"yes | head -c {16 * MIB}"]}))
        response = answer(peer)
        wait_until(lambda: sockets() <= before)
        with contextlib.suppress(http.client.IncompleteRead, OSError):
            response.read()
            sys.exit("all of the answer came")


def hang_up() -> None:
    box = create()
    before = sockets()
    for streams, upgrades in (False, False), (True, False), (True, True):
        headers = ["Connection: Upgrade", "Upgrade: lazaret"] if upgrades else []
        with connect() as peer:
            peer.sendall(whole(f"POST {box}/exec", {"command": ["sleep", "1031"], "stream": streams}, *headers))
            wait_until(lambda: is_running("sleep 1031"))
            assert not headers or peer.recv(4096).startswith(b"HTTP/1.1 101")
        wait_until(lambda: not is_running("sleep 1031"))
        wait_until(lambda: sockets() <= before)


def too_many() -> None:
    before = sockets()
    with contextlib.ExitStack() as held:
        for _ in range(2048):
            held.enter_context(connect())
        response = answer(held.enter_context(connect()))
        assert response.status == 429 and response.headers["Retry-After"]
    wait_until(lambda: sockets() <= before)
    assert ask(head("GET /healthz")) == {"status": "ok"}


globals()[CHECK]()
