"""How late a deadline fires: `python -m benchmarks.deadlines`.

Each sample is a sleep of one second that only the background worker can end. Both times come from the portal.
"""

import random
import statistics
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.support.portal import Portal
from tests.support.receivers import http_receiver
from tests.support.team import REFUND, Team

SAMPLES = 30


def lateness(team: Team) -> float:
    run = team.agent.open()
    asleep = run.sleep(team.name("owner"), max_seconds=1)
    run.read(after=asleep["seq"], wait=30)
    woken = next(entry for entry in run.journal() if entry["type"] == "sleep.ended")
    run.post("finish", outcome="completed")
    time.sleep(random.random() / 2)  # or every sample would meet the worker's loop at the same phase
    return (datetime.fromisoformat(woken["time"]) - datetime.fromisoformat(asleep["wake_by"])).total_seconds()


def report(conditions: str, samples: list[float]) -> None:
    print(f"{conditions}: median {statistics.median(samples):.2f} s late, worst {max(samples):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, http_receiver() as receiver:
        portal = Portal(Path(directory))
        portal.env |= {"DJANGO_SETTINGS_MODULE": "agentpause.settings", "AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES": "true"}
        try:
            team = Team(portal.start())
            lateness(team)  # the worker may still be starting
            report("Idle", [lateness(team) for _ in range(SAMPLES)])

            receiver.answers = ["hang"] * 10_000
            team.configure(notify=[receiver.destination])
            samples = []
            for _ in range(SAMPLES):
                team.agent.open().ask("refund", REFUND)
                samples.append(lateness(team))
            report("With a webhook that hangs", samples)
        finally:
            portal.close()


if __name__ == "__main__":
    main()
