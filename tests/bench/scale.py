"""How the cost of a command grows with the number of containers, mounts and environment variables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from statistics import median

from measurements import Race, Row, Sampler, Scenario, interleave
from runtime import Runtime, Sample, new_id

CONTAINERS = [10, 100, 1000]
MOUNTS = [20, 200, 2000]
VARIABLES = [100, 1000, 10000]

# Each runtime's samples.
Samples = list[list[Sample]]


def create(runtime: Runtime, name: str) -> list[str]:
    # A keyring each would use up the user's quota.
    return ["create", "--no-new-keyring", "--bundle", runtime.bundle("/bin/pause"), name]


def time_commands(runtime: Runtime) -> dict[str, Sample]:
    name = new_id()
    return {
        "create": runtime.time(create(runtime, name), leaves_process=True),
        "state": runtime.time(["state", name]),
        "delete": runtime.time(["delete", "--force", name]),
        "list": runtime.time(["list"]),
    }


@cache
def among_containers(runtime: Runtime, rounds: int) -> dict[int, list[dict[str, Sample]]]:
    """One runtime at a time, since tests/isolate has room for only one's processes."""
    live: list[str] = []
    samples = {}
    for count in CONTAINERS:
        while len(live) < count:
            live.append(new_id())
            runtime.call("run", "--detach", *create(runtime, live[-1])[1:])
        samples[count] = [time_commands(runtime) for _ in range(rounds)]
    for name in live:
        runtime.call("delete", "--force", name)
    return samples


def crowded(command: str, count: int, race: Race) -> Samples:
    return [[taken[command] for taken in among_containers(runtime, race.rounds)[count]] for runtime in race.runtimes]


def run_with(mounts: int = 0, variables: int = 0) -> Scenario:
    @contextmanager
    def scenario(runtime: Runtime) -> Iterator[Sampler]:
        yield lambda: runtime.time(["run", "--bundle", runtime.bundle(mounts=mounts, variables=variables), new_id()])

    return scenario


@dataclass(frozen=True)
class Case:
    label: str
    samples: Callable[[Race], Samples]

    def row(self, prefix: str, figure: Callable[[Sample], float]) -> Row:
        return Row(prefix + self.label, "ms", lambda race: [median(map(figure, each)) for each in self.samples(race)])


# The crowds come last: the kernel is busy for a while after they have gone.
CASES = [
    *(Case(f"run, {n} mounts", partial(interleave, scenario=run_with(mounts=n))) for n in MOUNTS),
    *(Case(f"run, {n} variables", partial(interleave, scenario=run_with(variables=n))) for n in VARIABLES),
    *(
        Case(f"{command}, {n} containers", partial(crowded, command, n))
        for command in ["create", "state", "delete", "list"]
        for n in CONTAINERS
    ),
]
SCALE_ROWS = [case.row("", lambda sample: sample.wall_ms) for case in CASES]
SCALE_ROWS += [case.row("CPU: ", lambda sample: sample.cpu_ms) for case in CASES]
