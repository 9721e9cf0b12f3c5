"""A shell command under the shipped coding policy, against a plain governed step."""

import uuid
from collections.abc import Iterator
from contextlib import closing
from itertools import count, takewhile

from agentpause_client import Agent
from benchmarks.backstage import CODER, Backstage
from benchmarks.findings import Finding, Sample, Target, in_turns
from benchmarks.rows.stored import time_a_run
from benchmarks.stage import OURS, Stage
from benchmarks.stopwatch import Stopwatch
from benchmarks.systems.base import System

PLAIN, SHELL = "A plain step", "A command"
_WARM_UP = 20
# Each is numbered, so that the portal has never read it before.
_COMMANDS = (
    "git status --short src/part{}",
    "grep -rn 'def refund{}' src | head -20",
    "cat src/orders{}.py",
    "cd src && pytest -q tests/test_orders{}.py 2>&1 | tail -5",
)


def measure(stage: Stage) -> Iterator[Finding]:
    (portal, backstage), client = stage.new_portal, stage.host(OURS)
    url, token = f"http://127.0.0.1:{portal.port}", backstage.call(Backstage.token, CODER)
    series: dict[str, list[Sample]] = {PLAIN: [], SHELL: []}
    for name in in_turns([PLAIN, SHELL], stage.sizes.repetitions):
        watch = Stopwatch(stage.around(portal, client.pid), _WARM_UP, stage.sizes.timed_steps)
        timed = client.call(time_a_run, "steps", watch) if name == PLAIN else client.call(_time, url, token, watch)
        series[name].append(timed)
        portal.await_sealing()
    yield Finding("A plain governed step, and a shell command, ms", series, Target(SHELL, (PLAIN,), "at most", 1.3))


def _time(system: System, url: str, token: str, watch: Stopwatch) -> Sample:
    key = uuid.uuid4().hex
    with closing(Agent(url, token)) as agent:

        @agent.tool(name="Bash")
        def bash(command: str) -> str:
            return "Nothing is run."

        with agent.run(key, project="/home/dev/shop", home="/home/dev"):
            for number in takewhile(watch.more, count()):
                bash(_COMMANDS[number % len(_COMMANDS)].format(f"{key[:6]}{number}"))
    system.require_stored(key, "steps", watch.done)
    return watch.sample()
