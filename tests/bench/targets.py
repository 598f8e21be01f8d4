"""Each speed that lazaret is meant to have, beside what it is compared with."""

import json
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from manager import Caller, serving
from measurements import Race, Sampler, take_turns
from runtime import Failure, Runtime, Sample, execute, new_id
from sandbox import bubblewrap_command, print_figures

GIGABYTE, FILES, BULK_ROUNDS = 10**9, 1000, 3
ROOMY = {"limits": {"memory": "2Gi", "workspace": "1200Mi", "output": "2Gi", "cpus": os.cpu_count()}}
SOURCE = f"head -c {GIGABYTE} /dev/zero"
# By then a pool is full again, and the last sandbox is gone.
PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Result:
    label: str
    ours_ms: float
    theirs_ms: float
    required: float | None
    is_rate: bool = False

    def cells(self) -> list[str]:
        ratio = self.theirs_ms / self.ours_ms if self.is_rate else self.ours_ms / self.theirs_ms
        bound = f"at {'least' if self.is_rate else 'most'} {self.required}" if self.required else ""
        return [f"{self.ours_ms:.2f}", f"{self.theirs_ms:.2f}", f"{ratio:.2f}", bound]


def race_medians(samplers: list[Sampler], rounds: int) -> list[float]:
    return [median(sample.wall_ms for sample in samples) for samples in take_turns(samplers, rounds)]


def time_cold(lazaret: Runtime, rounds: int) -> list[Result]:
    """The rule is never used, so nothing is dialled."""
    bubblewrap, run = bubblewrap_command(), [*lazaret.places, "sandbox", "run"]
    if not bubblewrap:
        raise Failure("--targets needs the package bubblewrap")
    bare, plain, proxied = race_medians([
        lambda: lazaret.time_programs(bubblewrap),
        lambda: lazaret.time([*run, "--", "true"]),
        lambda: lazaret.time([*run, "--allow", "bench.test:443", "--", "true"]),
    ], rounds)
    return [Result("cold run / bubblewrap", plain, bare, 1.6), Result("with egress / bubblewrap", proxied, bare, 2.5)]


def at_client(request: Callable[[], float]) -> Sampler:
    def sample() -> Sample:
        time.sleep(PAUSE_SECONDS)
        return Sample(request(), 0, 0)

    return sample


def run_pooled(caller: Caller) -> float:
    elapsed, pooled = caller.run(["true"])
    if not pooled:
        raise Failure("a run was not served from the pool")
    return elapsed


def time_warm(lazaret: Runtime, base: Runtime, rounds: int) -> list[Result]:
    with serving(lazaret, 4) as caller:
        sandbox = execute([str(lazaret.path), "sandbox", "create", "--socket", caller.path])
        cold, pooled, lasting = race_medians([
            lambda: base.time(["run", "--bundle", base.bundle(), new_id()]),
            at_client(lambda: run_pooled(caller)),
            at_client(lambda: caller.post(f"/v1/sandboxes/{sandbox}/exec", {"command": ["true"]})[0]),
        ], rounds)
        execute([str(lazaret.path), "sandbox", "rm", "--socket", caller.path, sandbox])
    name = base.path.name
    return [Result(f"pooled run / {name}", pooled, cold, 0.11), Result(f"lasting exec / {name}", lasting, cold, 0.11)]


def make_tree(tree: Path) -> None:
    tree.mkdir()
    data = os.urandom(GIGABYTE // FILES)
    for number in range(FILES):
        (tree / str(number)).write_bytes(data)


def time_bulk(lazaret: Runtime) -> list[Result]:
    """Under tests/isolate all files are in memory, as a workspace is."""
    scratch = Path(tempfile.mkdtemp())
    make_tree(scratch / "tree")
    (scratch / "roomy.json").write_text(json.dumps(ROOMY))
    program = shlex.join([str(lazaret.path), "--root", str(lazaret.new_root()), *lazaret.places, "sandbox"])

    def timed(script: str, before: str = ":") -> Sampler:
        def sample() -> Sample:
            execute(["bash", "-c", f"cd {scratch} && {before}"])
            return lazaret.time_programs(["/bin/bash", "-o", "pipefail", "-c", f"cd {scratch} && {script}"])

        return sample

    with serving(lazaret, 0, ROOMY) as caller:
        os.environ["LAZARET_SOCKET"] = caller.path
        sandbox, empty = execute(["bash", "-c", f"{program} create"]), "rm -rf copy && mkdir copy"
        pipe, run, exec_, tar, copy_in, copy_out = race_medians([
            timed(f"{SOURCE} | cat >/dev/null"),
            timed(f"{program} run --policy ./roomy.json -- {SOURCE} | cat >/dev/null"),
            timed(f"{program} exec {sandbox} -- {SOURCE} | cat >/dev/null"),
            timed("tar -c tree | tar -x -C copy", empty),
            timed(f"{program} cp tree {sandbox}:", f"{program} exec {sandbox} -- rm -rf tree"),
            timed(f"{program} cp {sandbox}:tree copy", empty),
        ], BULK_ROUNDS)
        execute(["bash", "-c", f"{program} rm {sandbox}"])
    shutil.rmtree(scratch)
    rows = [("output of run / pipe", run, pipe), ("output of exec / pipe", exec_, pipe),
            ("cp in / tar", copy_in, tar), ("cp out / tar", copy_out, tar)]
    return [Result(f"1 GB: {label} (rates)", ours, theirs, 0.5, is_rate=True) for label, ours, theirs in rows]


def print_targets(race: Race) -> None:
    """The first runtime is lazaret."""
    lazaret, base = race.runtimes[0], race.runtimes[race.base]
    results = [*time_cold(lazaret, race.rounds), *time_warm(lazaret, base, race.rounds), *time_bulk(lazaret)]
    print_figures(["lazaret (ms)", "the other (ms)", "ratio", "required"], {row.label: row.cells() for row in results})
