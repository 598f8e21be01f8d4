"""What a sandbox under the default policy costs, beside a bare container and bubblewrap."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

from measurements import Race, Sampler, take_turns
from runtime import Failure, Runtime, Sample, execute, new_id

# As near as it gets to the default policy. It has no cgroup, seccomp filter, Landlock or AppArmor.
BUBBLEWRAP_FLAGS = (
    "--unshare-all --die-with-parent --new-session --clearenv --cap-drop ALL --ro-bind /usr /usr "
    "--symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
    "--proc /proc --dev /dev --tmpfs /tmp --tmpfs /workspace --chdir /workspace"
).split()
# The pages of the program are private to a warden only while no other process maps them.
CROWDS = [1, 5]
# By then a warden has been round its loop a few times.
SETTLE_SECONDS = 0.6
SPIN_SECONDS = 3
# Says how many CPUs it sees, waits for a line, and then prints the CPU time that it got while it spun.
SPINNER = f"""
import os, time
print(len(os.sched_getaffinity(0)), flush=True)
input()
before, end = time.process_time(), time.monotonic() + {SPIN_SECONDS}
while time.monotonic() < end:
    pass
print(time.process_time() - before, flush=True)
"""


@dataclass(frozen=True)
class Memory:
    private_kib: int
    dirty_kib: int
    anonymous_kib: int


def bubblewrap_command() -> list[str]:
    """Empty if it is not installed."""
    bubblewrap = shutil.which("bwrap")
    return [bubblewrap, *BUBBLEWRAP_FLAGS, "/usr/bin/true"] if bubblewrap else []


def time_starts(lazaret: Runtime, base: Runtime, rounds: int) -> dict[str, list[Sample]]:
    """The first is the one to compare with."""
    bubblewrap = bubblewrap_command()
    samplers: dict[str, Sampler] = {
        f"{base.path.name} run": lambda: base.time(["run", "--bundle", base.bundle(), new_id()]),
        "lazaret sandbox run -- true": lambda: lazaret.time([*lazaret.places, "sandbox", "run", "--", "true"]),
    }
    if bubblewrap:
        samplers[execute([bubblewrap[0], "--version"])] = lambda: lazaret.time_programs(bubblewrap)
    return dict(zip(samplers, take_turns(list(samplers.values()), rounds)))


@contextmanager
def own_sandbox(lazaret: Runtime) -> Iterator[None]:
    with lazaret.start(*lazaret.places, "sandbox", "run", "--", "cat") as caller:
        assert caller.stdin and caller.stdout
        os.write(caller.stdin.fileno(), b"\n")
        if not caller.stdout.readline():
            raise Failure("the sandbox did not start")
        yield


@contextmanager
def agent_container(lazaret: Runtime) -> Iterator[None]:
    agent = lazaret.sibling("lazaret-agent")
    name = new_id()
    agent.call(*agent.places, "run", "--detach", "--bundle", agent.bundle("/bin/pause"), name)
    try:
        yield
    finally:
        agent.call(*agent.places, "delete", "--force", name)


def read_wardens() -> Iterator[Memory]:
    """Under tests/isolate there are only our own processes."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if re.search(r"\(lazaret-(warden|supervi\w*)\) [^Z]", (process / "stat").read_text()):
                lines = (process / "smaps_rollup").read_text().splitlines()[1:]
                kib = {key: int(value) for key, value, _ in map(str.split, lines)}
                yield Memory(kib["Private_Clean:"] + kib["Private_Dirty:"], kib["Private_Dirty:"], kib["Anonymous:"])


def print_figures(heading: list[str], rows: dict[str, list[str]]) -> None:
    for label, cells in [("", heading), *rows.items()]:
        print(label.ljust(40) + "".join(cell.rjust(18) for cell in cells), flush=True)


def print_starts(lazaret: Runtime, base: Runtime, rounds: int) -> None:
    medians = {
        label: (median(sample.wall_ms for sample in samples), median(sample.cpu_ms for sample in samples))
        for label, samples in time_starts(lazaret, base, rounds).items()
    }
    base_wall, base_cpu = next(iter(medians.values()))
    print_figures(
        ["wall (ms)", f"wall/{base.path.name}", "CPU (ms)", f"CPU/{base.path.name}"],
        {
            label: [f"{figure:.2f}" for figure in (wall, wall / base_wall, cpu, cpu / base_cpu)]
            for label, (wall, cpu) in medians.items()
        },
    )


def print_wardens(lazaret: Runtime) -> None:
    rows = {}
    for label, running in [("sandbox", own_sandbox), ("lazaret-agent container", agent_container)]:
        for count in CROWDS:
            with ExitStack() as stack:
                for _ in range(count):
                    stack.enter_context(running(lazaret))
                time.sleep(SETTLE_SECONDS)
                wardens = list(read_wardens())
            if len(wardens) != count:
                raise Failure(f"found {len(wardens)} wardens, and not {count}")
            rows[f"{label}, {count} running"] = [str(max(column)) for column in zip(*map(astuple, wardens))]
    print("\nThe largest supervisor or warden")
    print_figures(["private (KiB)", "of it dirty", "anonymous (KiB)"], rows)


def measure_cores_in_use(prefix: list[str], busy: list[bool]) -> tuple[int, float]:
    """Starts a spinner for each entry, and lets the busy ones spin. Returns the most CPUs that one saw, too."""
    with ExitStack() as stack:
        seen, spinners = 0, []
        for is_busy in busy:
            process = stack.enter_context(subprocess.Popen(
                [*prefix, "/usr/bin/python3", "-c", SPINNER], text=True, bufsize=1,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
            assert process.stdin and process.stdout
            seen = max(seen, int(process.stdout.readline()))
            if is_busy:
                spinners.append((process.stdin, process.stdout))
        for stdin, _ in spinners:
            stdin.write("\n")
        seconds = sum(float(stdout.readline()) for _, stdout in spinners)
    return seen, seconds / SPIN_SECONDS


def print_cores(lazaret: Runtime) -> None:
    cores = len(os.sched_getaffinity(0))
    crowds = {
        f"{cores} busy": [True] * cores,
        f"{8 * cores} busy": [True] * 8 * cores,
        # If each were pinned to the next core, these would all be on one.
        f"{min(cores, 4)} busy, with idle ones between": ([True] + [False] * (cores - 1)) * min(cores, 4),
    }
    sandbox = [str(lazaret.path), *lazaret.places, "sandbox", "run", "--cpus", "1", "--"]
    rows = {}
    for label, busy in crowds.items():
        seen, used = measure_cores_in_use(sandbox, busy)
        rows[label] = [str(seen), f"{used:.2f}", f"{measure_cores_in_use([], busy)[1]:.2f}"]
    print(f"\nSandboxes of one CPU each, on {cores} cores")
    print_figures(["CPUs each sees", "cores in use", "with no sandbox"], rows)


def print_sandbox(race: Race) -> None:
    """The first runtime is lazaret."""
    print_starts(race.runtimes[0], race.runtimes[race.base], race.rounds)
    print_wardens(race.runtimes[0])
    print_cores(race.runtimes[0])
