"""The egress proxy beside a direct connection and tinyproxy. Under tests/isolate all of it stays on our loopback."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from measurements import Race, take_turns
from runtime import Failure, execute, new_id
from sandbox import print_figures
from traffic import HOST, PORT

ADDRESS, PROXY_PORT = "198.51.100.7", 5002
PYTHON = "/usr/bin/python3"
TRAFFIC = str(Path(__file__).with_name("traffic.py"))
MEASURES = {"download": "download (MiB/s)", "connection": "connect (ms)", "crowd": "open at once"}
REPEATS = 5
# The server's address is our own. The proxy spends the sandbox's CPU time, and the others have no limit.
POLICY = f"{{limits: {{cpus: 64}}, egress: {{allow: ['{HOST}:{PORT}'], trusted_ranges: [{ADDRESS}]}}}}"
TINYPROXY = f"Port {PROXY_PORT}\nListen 127.0.0.1\nMaxClients 2000\nLogLevel Critical\n"


def start_server(stack: ExitStack, command: list[str], address: tuple[str, int]) -> None:
    server = stack.enter_context(subprocess.Popen(["prlimit", "--nofile=8192", *command], stdout=subprocess.DEVNULL))
    stack.callback(server.kill)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(address) == 0:
                return
        time.sleep(0.05)
    raise Failure(f"{command[0]} did not start")


def print_egress(race: Race) -> None:
    """The first runtime is lazaret."""
    lazaret, base, scratch = race.runtimes[0], race.runtimes[race.base], Path(tempfile.mkdtemp())
    tinyproxy = shutil.which("tinyproxy")
    if not tinyproxy:
        raise Failure("--egress needs the package tinyproxy-bin")
    for name, text in [("hosts", f"{ADDRESS} {HOST}\n"), ("policy.yaml", POLICY), ("tinyproxy.conf", TINYPROXY)]:
        (scratch / name).write_text(text)
    execute(["ip", "address", "add", ADDRESS, "dev", "lo"])
    execute(["mount", "--bind", str(scratch / "hosts"), "/etc/hosts"])
    plain = [*lazaret.places, "sandbox", "run"]
    proxied = [*plain, "--policy", str(scratch / "policy.yaml")]
    clients = {
        "direct": ([PYTHON, TRAFFIC], 0),
        "lazaret": ([str(lazaret.path), *proxied, "--in", TRAFFIC, "--", PYTHON, "traffic.py"], 0),
        execute([tinyproxy, "-v"]): ([PYTHON, TRAFFIC], PROXY_PORT),
    }
    figures: dict[str, dict[str, list[float]]] = {name: {measure: [] for measure in MEASURES} for name in clients}
    with ExitStack() as stack:
        start_server(stack, [PYTHON, TRAFFIC, "serve"], (ADDRESS, PORT))
        start_server(stack, [tinyproxy, "-d", "-c", str(scratch / "tinyproxy.conf")], ("127.0.0.1", PROXY_PORT))
        for measure in ["download", "connection"] * REPEATS + ["crowd"]:
            for name, (command, port) in clients.items():
                figures[name][measure].append(float(execute([*command, measure, str(port)])))
    rows = {name: [f"{median(taken):.4g}" for taken in row.values()] for name, row in figures.items()}
    print_figures(list(MEASURES.values()), rows)

    samples = take_turns([
        lambda: base.time(["run", "--bundle", base.bundle(), new_id()]),
        lambda: lazaret.time([*plain, "--", "true"]),
        lambda: lazaret.time([*proxied, "--", "true"]),
    ], race.rounds)
    bare, without, with_proxy = (median(sample.wall_ms for sample in taken) for taken in samples)
    print(f"\nThe proxy adds {with_proxy - without:.1f} ms to a sandbox's {without:.1f}, "
          f"which is {(with_proxy - without) / bare:.2f} of {base.path.name}'s run.")
