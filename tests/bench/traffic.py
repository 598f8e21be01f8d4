"""Usage: traffic.py serve | MEASURE [PROXY_PORT]. The server and the client of the egress benchmark."""

import resource
import socket
import socketserver
import sys
import time
from statistics import median

HOST, PORT = "bench.test", 5001
PIECE, PIECES = 1 << 20, 2048
CROWD = 1000


class Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        piece = bytes(PIECE)
        while wish := self.request.recv(1):
            for _ in range(PIECES if wish == b"\2" else 0):
                self.request.sendall(piece)
            self.request.sendall(b"\1")


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 2 * CROWD
    daemon_threads = True


def connect(address: str, proxy: int) -> socket.socket:
    """Returns once a byte has been there and back."""
    peer = socket.socket()
    peer.connect(("127.0.0.1", proxy) if proxy else (address, PORT))
    if proxy:
        peer.sendall(f"CONNECT {HOST}:{PORT} HTTP/1.1\r\n\r\n".encode())
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            answer += peer.recv(512) or sys.exit("the proxy hung up")
    peer.sendall(b"\1")
    assert peer.recv(1)
    return peer


def download(address: str, proxy: int) -> float:
    """MiB per second."""
    peer, room, left = connect(address, proxy), bytearray(PIECE), PIECE * PIECES + 1
    start = time.perf_counter()
    peer.sendall(b"\2")
    while left > 0:
        left -= peer.recv_into(room) or sys.exit("the download was cut short")
    return PIECES / (time.perf_counter() - start)


def connection(address: str, proxy: int) -> float:
    """Milliseconds."""
    times = []
    for _ in range(300):
        start = time.perf_counter()
        with connect(address, proxy):
            times.append(1000 * (time.perf_counter() - start))
        time.sleep(0.002)
    return median(times)


def crowd(address: str, proxy: int) -> float:
    """How many still answer once all are open."""
    peers = [connect(address, proxy) for _ in range(CROWD)]
    return sum(peer.send(b"\1") == len(peer.recv(1)) for peer in peers)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if sys.argv[1] == "serve":
        Server((HOST, PORT), Handler).serve_forever()
    measure = {"download": download, "connection": connection, "crowd": crowd}[sys.argv[1]]
    print(measure(socket.gethostbyname(HOST), int(sys.argv[2])))
