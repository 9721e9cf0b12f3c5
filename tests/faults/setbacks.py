"""Runs wait for a person while the agent is deployed anew, or the portal is restored or its home copied back.

The main trial holds the portal to every write that it acknowledged, which the last two give up by their nature.
Exits 1 if an effect was repeated or left out.
"""

import argparse
import json
import os
import shutil
import socket
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from random import Random
from types import SimpleNamespace

from agentpause_client import Agent, Denied, Hold, ReplayDiverged, current_step
from tests.faults import work
from tests.faults.checks import CHECKS, effects
from tests.faults.ledger import Ledger
from tests.support.portal import Portal
from tests.support.team import Team

KINDS = ("deploy", "restore", "copy back")
_JOBS, _MOST_PASSES = 4, 30
# A job's calls. Only the refund is over the agent's threshold, and only the charge's receiver honours idempotency keys.
_CALLS = {"email": 1, "refund": 180, "ship": 2, work.TOOL_THAT_HONOURS_KEYS: 3, "bonus": 4}
_OPTIONS = {work.TOOL_THAT_HONOURS_KEYS: {"retry_safe": True}, "bonus": {"key": "{ref}", "once": "agent"}}


def _releases(send):
    """One function under each of its signatures, and how its caller passes a ref and an amount."""
    return [
        (lambda ref, amount, note=None: send(ref, amount), lambda tool, ref, amount: tool(ref, amount)),
        (lambda ref, amount, note=None, via="web": send(ref, amount), lambda tool, ref, amount: tool(ref, amount)),
        (lambda amount, ref, note=None: send(ref, amount), lambda tool, ref, amount: tool(amount, ref)),
        (lambda reference, amount, note=None: send(reference, amount), lambda tool, ref, amount: tool(ref, amount)),
        (lambda ref, amount: send(ref, amount), lambda tool, ref, amount: tool(ref, amount)),
    ]


class Shop:
    """One release of the agent, in one process."""

    def __init__(self, team, ledger, release):
        self.agent, self._ledger = Agent(team.portal.url, team.agent.token), ledger
        self._tools = {name: self._tool(name, 0 if name == "bonus" else release) for name in _CALLS}

    def work_on(self, job):
        """Whether it has ended."""
        with suppress(Hold, ReplayDiverged):
            with self.agent.run(job):
                for name, (tool, call) in self._tools.items():
                    with suppress(Denied):
                        call(tool, f"{job.partition('/')[0] if name == 'bonus' else job}.{name}", _CALLS[name])
            return True
        return False

    def _tool(self, name, release):
        def send(ref, amount):
            step = current_step()
            sent = {"tool": name, "args": {"ref": ref, "amount": amount}, "pid": os.getpid()}
            sent |= {"attempt": step.attempt, "idempotency_key": step.idempotency_key}
            with socket.create_connection(("127.0.0.1", self._ledger.port)) as line:
                line.sendall(f"{json.dumps(sent)}\n".encode())
                return json.loads(line.makefile().readline())

        function, call = _releases(send)[release]
        return self.agent.tool(name=name, **_OPTIONS.get(name, {}))(function), call


class Trial:
    def __init__(self, portal, ledger, directory, seed):
        self.portal, self.ledger, self.directory = portal, ledger, directory
        self.random, self.team, self.jobs = Random(seed), Team(portal), []
        self.shop = Shop(self.team, ledger, 0)

    def suffer(self, kind):
        jobs = [f"{len(self.jobs) + number}/first" for number in range(_JOBS)]
        self.jobs += jobs
        assert not any(map(self.shop.work_on, jobs)), "each waits at its refund"
        if kind == "deploy":
            for job, release in zip(jobs, self.random.sample(range(1, 5), _JOBS), strict=True):
                self.shop = Shop(self.team, self.ledger, release)
                self._finish([job])
            self.shop = Shop(self.team, self.ledger, 0)
            return
        go_back = self._backup() if kind == "restore" else self.snapshot()
        self._finish(self.random.sample(jobs, _JOBS - 1))
        go_back()
        if kind == "restore":  # which needs no agent to have seen anything
            self.shop = Shop(self.team, self.ledger, 0)
        self.jobs += (rivals := [job.replace("first", "rival") for job in jobs])  # for the same bonuses
        self._finish(self.random.sample(jobs + rivals, 2 * _JOBS))
        self.team.owner.post(f"/agents/{self.team.agent.name}/reconcile", reason="Checked the ledger")

    def _backup(self):
        self.portal.command("backup", file := str(self.directory / "portal.backup"), "--with-key")
        return lambda: self._replace_home(lambda: self.portal.run("restore", file, check=True))

    def snapshot(self):
        self.portal.stop()
        copy = shutil.copytree(self.portal.home, tempfile.mkdtemp(dir=self.directory), dirs_exist_ok=True)
        self.portal.start()
        return lambda: self._replace_home(lambda: shutil.copytree(copy, self.portal.home))

    def _replace_home(self, fill):
        self.portal.stop()
        self.portal.end_operator()
        shutil.rmtree(self.portal.home)
        fill()
        self.portal.start()

    def _finish(self, jobs):
        for _ in range(_MOST_PASSES):
            if not (jobs := [job for job in jobs if not self.shop.work_on(job)]):
                return
            self._attend()

    def _attend(self):
        """People approve as on any day. They look at the ledger only where the portal says that a step may have run."""
        admin, owner = self.team.admin, self.team.owner
        if (pause := admin.get("/pause"))["paused"]:
            admin.post("/resume", reason="Checked", seq=pause["seq"])
        for run in owner.get("/runs", status="paused")[
            "results"
        ]:  # it has a step that was judged with a lost parameter
            seq = owner.post(f"/runs/{run['id']}/edit", reason="Deployed", instruction="Go on")["seq"]
            owner.post(f"/runs/{run['id']}/resume", reason="Deployed", seq=seq)
        for approval in owner.get("/approvals", status="pending")["results"]:
            ref = approval["args"].get("ref") or approval["args"]["reference"]
            has_run = "may have run" in json.dumps(approval["rules"]) and any(c.ref == ref for c in self.ledger.calls)
            owner.decide(approval["token"], "deny" if has_run else "approve")

    def left_out(self):
        done = {call.ref for call in self.ledger.calls}
        due = [f"{job.partition('/')[0] if name == 'bonus' else job}.{name}" for job in self.jobs for name in _CALLS]
        return [f"{ref} never took effect" for ref in due if ref not in done]


def violations(directory, seed, rounds=1):
    """And the number of effects."""
    portal = Portal(directory, "--no-worker")
    portal.env["AGENTPAUSE_DATABASE_URL"] = ""  # a home holds the database only on SQLite
    with closing(portal.start()), Ledger(None, None, lambda call: True) as ledger:
        trial = Trial(portal, ledger, directory, seed)
        for kind in trial.random.sample(KINDS * rounds, len(KINDS) * rounds):
            trial.suffer(kind)
        [repeated] = [title for title, check in CHECKS.items() if check is effects.repeated]
        found = [f"{repeated}: {what}" for what in effects.repeated(SimpleNamespace(calls=ledger.calls))]
        return found + [f"Effects left out: {what}" for what in trial.left_out()], ledger.effects


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.setbacks", description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=1, help="chooses the order of setbacks, releases and jobs (%(default)s)"
    )
    parser.add_argument("--rounds", type=int, default=1, help="of the three setbacks (%(default)s)")
    parser.add_argument("--logs", type=Path, help="a new folder to keep the portal's home and log in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="agentpause-setbacks-") as scratch:
        (directory := options.logs or Path(scratch)).mkdir(parents=True, exist_ok=True)
        found, count = violations(directory, options.seed, options.rounds)
    print(*found, f"{'FAILED' if found else 'OK'}: {count} effects, {len(KINDS) * options.rounds} setbacks.", sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
