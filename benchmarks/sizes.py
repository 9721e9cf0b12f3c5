"""How much each measure does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    repetitions: int = 3
    lead_in_seconds: float = 1  # the worker seals each second, so a window opens with sealing under way
    window_seconds: float = 4
    few_agents: int = 8
    many_agents: int = 64
    timings: int = 30  # of a single operation, in each repetition
    steps: int = 10_000
    waiters: int = 10_000
    poll_seconds: float = 20  # as the client's
    trees: tuple[int, int] = (100, 1000)
    runs: tuple[int, int] = (1000, 100_000)
    entries: int = 1_000_000


QUICK = Sizes(
    repetitions=1,
    lead_in_seconds=0.5,
    window_seconds=2,
    timings=10,
    steps=300,
    waiters=200,
    poll_seconds=4,
    trees=(10, 100),
    runs=(200, 2000),
    entries=20_000,
)
