"""How much each measure does."""

from dataclasses import dataclass

from agentpause_client.execution.waiting import LONG_POLL_SECONDS


@dataclass(frozen=True)
class Sizes:
    repetitions: int = 3
    lead_in_seconds: float = 1  # the worker seals each second, so a window opens with sealing under way
    window_seconds: float = 4
    few_agents: int = 8
    many_agents: int = 64
    timings: int = 30  # of a single operation, in each repetition
    timed_steps: int = 100
    steps: int = 10_000
    waiters: int = 10_000
    poll_seconds: float = LONG_POLL_SECONDS
    trees: tuple[int, int] = (100, 1000)
    runs: tuple[int, int] = (1000, 100_000)  # each has over ten entries


QUICK = Sizes(
    repetitions=1,
    lead_in_seconds=0.5,
    window_seconds=2,
    timings=10,
    timed_steps=30,
    steps=300,
    waiters=100,
    poll_seconds=5,
    trees=(10, 100),
    runs=(200, 2000),
)
