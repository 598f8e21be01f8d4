"""Writable roots and snapshots, with a Debian image that has Python. The data directory is on a real disk."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from manager import CLIENTS, Caller, serving
from measurements import Race, Sampler
from runtime import Runtime, Sample, execute, new_id
from sandbox import print_figures
from targets import Result, at_client, race_medians

SANDBOXES, BULK_ROUNDS = 100, 7

# A repository and a wheel, each of some thousand files.
PREPARE = """set -e; cd /srv; cp -r /usr/lib/python3.11 /usr/share/perl /usr/share/doc project/
git -C project init -q; git -C project add .; git -C project -c user.name=a -c user.email=a@bench.test commit -qm a
mkdir -p wheel/bulk-1.dist-info; cp -r /usr/lib/python3/dist-packages/pip wheel/bulk; cd wheel
printf 'Metadata-Version: 2.1\\nName: bulk\\nVersion: 1\\n' >bulk-1.dist-info/METADATA
printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' >bulk-1.dist-info/WHEEL
touch bulk-1.dist-info/RECORD; python3 -m zipfile -c ../bulk-1-py3-none-any.whl *"""
WORK = {
    "git status": ("true", "git -C /srv/project status --short"),
    "pip install": ("rm -rf /opt/site", "pip install -q --no-index --no-cache-dir --target /opt/site /srv/*.whl"),
}


@contextmanager
def containerd(disk: Path, layout: str) -> Iterator[str]:
    """Gives the image's name there."""
    name = "localhost/debian:test"
    (disk / "containerd.toml").write_text(f'version = 2\nroot = "{disk}/containerd"\n'
                                          'disabled_plugins = ["io.containerd.grpc.v1.cri"]\n')
    with subprocess.Popen(["containerd", "--config", f"{disk}/containerd.toml"], stderr=subprocess.DEVNULL) as daemon:
        try:
            while not Path("/run/containerd/containerd.sock").exists() and daemon.poll() is None:
                time.sleep(0.1)
            execute(["skopeo", "--tmpdir", "/tmp", "copy", "-q", f"oci:{layout}:test",
                     f"oci-archive:/tmp/i.tar:{name}"])
            execute(["ctr", "images", "import", "/tmp/i.tar"])
            yield name
        finally:
            daemon.terminate()


def create(caller: Caller, **body: object) -> str:
    return f"/v1/sandboxes/{json.loads(caller.ask('POST', '/v1/sandboxes', body))['id']}"


def shell(caller: Caller, box: str, script: str) -> str:
    return str(json.loads(caller.post(f"{box}/exec", {"command": ["bash", "-c", script]})[1].partition(b"\r\n\r\n")[2])
               ["stdout"])


def time_starts(lazaret: Runtime, base: Runtime, run: list[str], disk: Path, layout: str, rounds: int) -> list[Result]:
    bundle = base.bundle()
    with containerd(disk, layout) as name:
        bare, image, snapshot, ctr = race_medians([
            lambda: base.time(["run", "--bundle", bundle, new_id()]),
            lambda: lazaret.time([*run, "--image", f"oci:{layout}:test", "--", "true"]),
            lambda: lazaret.time([*run, "--from", "ready", "--", "true"]),
            lambda: base.time_programs(["/usr/bin/ctr", "run", "--rm", name, new_id(), "/bin/true"]),
        ], rounds)
    return [Result("from an image / crun", image, bare, 1.0), Result("from a snapshot / crun", snapshot, bare, 1.0),
            Result("from an image / ctr run", image, ctr, None)]


def time_many(caller: Caller, base: Runtime) -> Result:
    def start(_: int) -> str:
        box = create(caller, snapshot="ready")
        caller.post(f"{box}/exec", {"command": ["true"]})
        return box

    def start_all() -> float:
        began = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            boxes = list(pool.map(start, range(SANDBOXES)))
        elapsed = (time.perf_counter() - began) * 1000
        for box in boxes:
            caller.ask("DELETE", box)
        time.sleep(1)
        return elapsed

    def run_all() -> Sample:
        return base.time(*(["run", "--bundle", base.bundle(), new_id()] for _ in range(SANDBOXES)))

    ours, theirs = race_medians([at_client(start_all), run_all], BULK_ROUNDS)
    return Result(f"{SANDBOXES} from a snapshot / crun's in a row", ours, theirs, 0.7)


def time_snapshot(caller: Caller, base: Runtime, box: str, bare: Path) -> Result:
    def take() -> float:
        os.sync()
        began = time.perf_counter()
        snapshot = json.loads(caller.ask("POST", f"{box}/snapshots"))["id"]
        elapsed = (time.perf_counter() - began) * 1000
        caller.ask("DELETE", f"/v1/snapshots/{snapshot}")
        time.sleep(1)
        return elapsed

    def copy() -> Sample:
        os.sync()
        sample = base.time_programs(["/bin/cp", "-a", f"{bare}/srv", f"{bare}/copy"],
                                    ["/bin/sync", "-f", f"{bare}/copy"])
        execute(["rm", "-r", f"{bare}/copy"])
        return sample

    ours, theirs = race_medians([at_client(take), copy], BULK_ROUNDS)
    return Result("a snapshot / cp -a and sync -f", ours, theirs, 1.5)


def time_work(caller: Caller, bare: Path, label: str) -> Result:
    """The script times itself. The first round, which finds the caches cold, does not decide a median."""
    before, work = WORK[label]
    script = f"set -e; {before}; a=$EPOCHREALTIME; {work} >/dev/null 2>&1; echo $a $EPOCHREALTIME"
    box = create(caller, snapshot="ready")

    def sampler(is_bare: bool) -> Sampler:
        def sample() -> Sample:
            said = execute(["chroot", str(bare), "bash", "-c", script]) if is_bare else shell(caller, box, script)
            began, ended = map(float, said.split())
            return Sample((ended - began) * 1000, 0, 0)

        return sample

    ours, theirs = race_medians([sampler(False), sampler(True)], 2 * BULK_ROUNDS + 1)
    caller.ask("DELETE", box)
    return Result(f"{label} / the bare disk", ours, theirs, 1.3)


def print_roots(race: Race) -> None:
    """The first runtime is lazaret."""
    lazaret, base = race.runtimes[0], race.runtimes[race.base]
    disk, layout = Path(os.environ["LAZARET_BENCH_DISK"]), os.environ["LAZARET_DEBIAN_IMAGE"]
    data, bare = disk / "data", disk / "bundle/rootfs"
    policy = {"root": {"image": f"oci:{layout}:test"}, "readonly_root": False, "user": "image", "sudo": True,
              "limits": {"cpus": os.cpu_count(), "disk": "256Mi"}}
    prepare = f"mkdir /srv/project; {PREPARE}"
    os.environ["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
    execute(["umoci", "unpack", "--image", f"{layout}:test", str(bare.parent)])
    execute(["sh", "-c", f"mount --rbind /dev {bare}/dev && chroot {bare} bash -c {shlex.quote(prepare)}"])
    with serving(lazaret, 0, policy, data=data) as caller:
        box = create(caller)
        shell(caller, box, prepare)
        caller.ask("POST", f"{box}/snapshots", {"name": "ready"})
        run = ["--data", str(data), "sandbox", "run", "--policy", "dev"]
        results = [*time_starts(lazaret, base, run, disk, layout, race.rounds), time_many(caller, base),
                   time_snapshot(caller, base, box, bare), *(time_work(caller, bare, label) for label in WORK)]
        caller.ask("DELETE", box)
    print_figures(["lazaret (ms)", "the other (ms)", "ratio", "required"], {row.label: row.cells() for row in results})
