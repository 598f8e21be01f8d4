"""What is measured. A new figure is a new row in ROWS; rows that name the same scenario share its samples."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from statistics import median

from runtime import Failure, Runtime, Sample, new_id

MEMORY_LIMITS_KIB = [64, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 16384]
STARTS_PER_LIMIT = 5
WARM_UP_ROUNDS = 2

# A scenario prepares a runtime, yields a function that takes one sample, and cleans up.
Sampler = Callable[[], Sample]
Scenario = Callable[[Runtime], AbstractContextManager[Sampler]]


@contextmanager
def run(runtime: Runtime) -> Iterator[Sampler]:
    yield lambda: runtime.time(["run", "--bundle", runtime.bundle(), new_id()])


@contextmanager
def cold_run(runtime: Runtime) -> Iterator[Sampler]:
    yield lambda: runtime.time(["run", "--bundle", runtime.bundle(), new_id()], root=runtime.new_root())


@contextmanager
def lifecycle(runtime: Runtime) -> Iterator[Sampler]:
    def sample() -> Sample:
        name = new_id()
        return runtime.time(
            ["create", "--bundle", runtime.bundle(), name], ["start", name], ["delete", "--force", name]
        )

    yield sample


@contextmanager
def exec_(runtime: Runtime) -> Iterator[Sampler]:
    name = new_id()
    runtime.call("run", "--detach", "--bundle", runtime.bundle("/bin/pause"), name)
    try:
        yield lambda: runtime.time(["exec", name, "/bin/true"])
    finally:
        runtime.call("delete", "--force", name)


def starts_with_limit(runtime: Runtime, memory_kib: int) -> bool:
    name = new_id()
    try:
        runtime.call("run", "--bundle", runtime.bundle(memory_kib=memory_kib), name)
    except Failure:
        with suppress(Failure):
            runtime.call("delete", "--force", name)
        return False
    return True


def smallest_memory_limit(runtime: Runtime) -> float:
    for limit in MEMORY_LIMITS_KIB:
        if all(starts_with_limit(runtime, limit) for _ in range(STARTS_PER_LIMIT)):
            return limit
    raise Failure(f"{runtime.path} does not start with a memory limit of {MEMORY_LIMITS_KIB[-1]} KiB")


@dataclass(frozen=True)
class Race:
    runtimes: tuple[Runtime, ...]
    rounds: int

    @property
    def base(self) -> int:
        """The index of the one to compare with: crun, or without it the last."""
        names = [runtime.path.name for runtime in self.runtimes]
        return names.index("crun") if "crun" in names else len(names) - 1


def take_turns(samplers: list[Sampler], rounds: int) -> list[list[Sample]]:
    """Returns the samples of each. The order rotates, so that drift and neighbours touch all alike."""
    count = len(samplers)
    samples: list[list[Sample]] = [[] for _ in range(count)]
    for first in range(WARM_UP_ROUNDS + rounds):
        for turn in range(first, first + count):
            samples[turn % count].append(samplers[turn % count]())
    return [taken[WARM_UP_ROUNDS:] for taken in samples]


@cache
def interleave(race: Race, scenario: Scenario) -> list[list[Sample]]:
    """Returns each runtime's samples."""
    with ExitStack() as stack:
        samples = take_turns([stack.enter_context(scenario(runtime)) for runtime in race.runtimes], race.rounds)
    return samples


# Gives a figure for each runtime in the race.
Measure = Callable[[Race], list[float]]


def median_of(scenario: Scenario, figure: Callable[[Sample], float]) -> Measure:
    return lambda race: [median(map(figure, samples)) for samples in interleave(race, scenario)]


def wall(scenario: Scenario) -> Measure:
    return median_of(scenario, lambda sample: sample.wall_ms)


def cpu(scenario: Scenario) -> Measure:
    return median_of(scenario, lambda sample: sample.cpu_ms)


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    measure: Measure


ROWS = [
    Row("run", "ms", wall(run)),
    Row("create + start + delete", "ms", wall(lifecycle)),
    Row("exec", "ms", wall(exec_)),
    Row("run, cold seccomp cache", "ms", wall(cold_run)),
    Row("CPU: run", "ms", cpu(run)),
    Row("CPU: create + start + delete", "ms", cpu(lifecycle)),
    Row("CPU: exec", "ms", cpu(exec_)),
    Row("CPU: run, cold seccomp cache", "ms", cpu(cold_run)),
    Row("peak RSS of run", "KiB", median_of(run, lambda sample: sample.peak_rss_kib)),
    Row("smallest memory limit", "KiB", lambda race: [smallest_memory_limit(runtime) for runtime in race.runtimes]),
]
