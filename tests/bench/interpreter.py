"""Cells beside a Jupyter kernel that has no sandbox, and a port beside a direct connection."""

import importlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from manager import Caller, serving
from measurements import Race
from runtime import Failure, Runtime
from sandbox import print_figures
from targets import Result, at_client, race_medians

CELLS, SLOW_ROUNDS, MEBIBYTES = 20, 9, 2048
FIRST_CELL = "import pandas; int(pandas.Series([1, 2, 3]).sum())"
SERVER = f"""
import socket
block = bytes(1 << 20)
with socket.create_server(("127.0.0.1", 7000)) as server:
    print(flush=True)
    while peer := server.accept()[0]:
        for _ in range({MEBIBYTES}):
            peer.sendall(block)
        peer.close()
"""

sys.path.append(str(Path(__file__).parents[2] / "src/python"))
client: Any = importlib.import_module("lazaret")


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def expect(found: object, wanted: str) -> None:
    if found != wanted:
        raise Failure(f"a cell gave {found!r}")


@contextmanager
def jupyter() -> Iterator[Callable[[str, str], None]]:
    """Gives what runs a cell, and waits until the kernel is idle again."""
    manager, kernel = importlib.import_module("jupyter_client.manager").start_new_kernel(stderr=subprocess.DEVNULL)

    def run(code: str, wanted: str) -> None:
        seen: list[Any] = []
        kernel.execute_interactive(code, output_hook=seen.append)
        expect([each["content"]["data"]["text/plain"] for each in seen if "data" in each["content"]][0], wanted)

    try:
        yield run
    finally:
        kernel.stop_channels()
        manager.shutdown_kernel(now=True)


def time_cells(node: Any, rounds: int) -> Result:
    with client.Sandbox(client=node) as box, jupyter() as run:
        ours, theirs = race_medians([
            at_client(lambda: median(timed(lambda: expect(box.run_code("1 + 1").value, "2")) for _ in range(CELLS))),
            at_client(lambda: median(timed(lambda: run("1 + 1", "2")) for _ in range(CELLS))),
        ], rounds)
    return Result("a trivial cell / Jupyter", ours, theirs, 0.5)


def time_first_result(caller: Caller, node: Any) -> Result:
    def ours() -> float:
        caller.await_pool()
        began = time.perf_counter()
        with client.Sandbox(client=node) as box:
            expect(box.run_code(FIRST_CELL).value, "6")
            elapsed = (time.perf_counter() - began) * 1000
        caller.await_pool()
        return elapsed

    def theirs() -> float:
        began = time.perf_counter()
        with jupyter() as run:
            run(FIRST_CELL, "6")
            return (time.perf_counter() - began) * 1000

    own, other = race_medians([at_client(ours), at_client(theirs)], SLOW_ROUNDS)
    return Result("to a first result with pandas / Jupyter", own, other, 0.1)


@contextmanager
def running(command: list[str]) -> Iterator[None]:
    """Once it has printed a line."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout and process.stdout.readline()
            yield
        finally:
            process.terminate()


def download(port: int) -> float:
    room, total = bytearray(1 << 20), 0
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port)) as peer:
        while size := peer.recv_into(room):
            total += size
    if total != MEBIBYTES << 20:
        raise Failure(f"port {port} gave {total} bytes")
    return (time.perf_counter() - began) * 1000


def time_ports(lazaret: Runtime, caller: Caller, node: Any) -> list[Result]:
    server, program = ["python3", "-c", SERVER], [str(lazaret.path), *lazaret.places]
    with client.Sandbox(client=node) as box:
        next(box.start(server).output())
        with (running([sys.executable, *server[1:]]),
              running([*program, "sandbox", "forward", "--socket", caller.path, box.id, "7001:7000"]),
              running([*program, "sandbox", "run", "--cpus", "2", "--publish", "7002:7000", "--", *server])):
            direct, forwarded, published = race_medians(
                [at_client(partial(download, port)) for port in (7000, 7001, 7002)],
                SLOW_ROUNDS)
    return [Result("bytes per second, forward / direct", forwarded, direct, 0.5, True),
            Result("bytes per second, --publish / direct", published, direct, 0.5, True)]


def print_interpreter(race: Race) -> None:
    """The first runtime is lazaret."""
    lazaret = race.runtimes[0]
    os.environ.update(HOME="/tmp", OPENBLAS_NUM_THREADS="1")
    policy = {"env": {"OPENBLAS_NUM_THREADS": "1"}, "limits": {"memory": "1Gi", "cpus": 2},
              "pool": {"imports": ["numpy", "pandas", "matplotlib.pyplot"]}}
    with serving(lazaret, 1, policy) as caller:
        node = client.Client(caller.path)
        results = [time_first_result(caller, node), time_cells(node, race.rounds), *time_ports(lazaret, caller, node)]
    print_figures(["lazaret (ms)", "the other (ms)", "ratio", "required"], {row.label: row.cells() for row in results})
