"""Agents with no agentpause code call the ledger through two gateways, which are broken along with the portal.

Exits 1 if a guarantee did not hold.
"""

import argparse
import itertools
import json
import sys
import tempfile
import threading
import time
from base64 import urlsafe_b64decode
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from random import Random
from types import SimpleNamespace

import httpx2

from tests.faults import work
from tests.faults.__main__ import prepare, table
from tests.faults.balancer import Balancer, read_message
from tests.faults.callers import Routines
from tests.faults.checks import CHECKS, control, effects, records
from tests.faults.deployment import Deployment
from tests.faults.injection import Injector
from tests.faults.ledger import Ledger
from tests.faults.people.notes import Notes, Stop, Vote, act
from tests.support.portal import free_port
from tests.support.postgresql import throwaway_server

_KEY = "the-ledgers-own-key"
_CALLERS, _PATIENCE_SECONDS = 4, 120
_KEYED, _PLAIN = work.TOOL_THAT_HONOURS_KEYS, "wire"
_TITLES = {check: title for title, check in CHECKS.items()}


class HttpLedger(Ledger):
    """It learns a call's attempt from its signed grant. Its receipts echo the credential, as careless APIs do."""

    def receive(self, line):
        if not (request := read_message(line.makefile("rb"))):
            return None
        start, *lines = request[0].decode().strip().split("\r\n")
        headers = {name.lower(): value for name, _, value in (one.partition(": ") for one in lines)}
        assert headers["authorization"] == _KEY
        grant = json.loads(urlsafe_b64decode(headers["agentpause-grant"].split(".")[1] + "=="))
        sent = {"tool": start.split()[1][1:], "args": json.loads(request[1]), "attempt": grant["attempt"]}
        return {**sent, "idempotency_key": headers.get("idempotency-key"), "pid": int(headers["x-gateway"])}

    def reply(self, line, receipt):
        body = json.dumps({**(receipt or {}), "key": _KEY})
        head = f"HTTP/1.1 {200 if receipt else 409} \r\nContent-Type: application/json\r\nConnection: close"
        line.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())


class Trial:
    def __init__(self, stack, directory, seed, server):
        self.seed, self.wanted, self.notes, self.planned, self.answers = seed, True, Notes(), {}, {}
        self.random, self._hang_ups = Random(f"{seed} people"), {}
        deployment = self.deployment = stack.enter_context(closing(Deployment(directory, server.url if server else "")))
        kill, freeze = (partial(self._strike, how) for how in (deployment.kill_agent, deployment.freeze_agent))
        self.ledger = stack.enter_context(HttpLedger(kill, freeze, self._let_its_caller_hang_up))
        self.balancer = stack.enter_context(Balancer([node.port for node in deployment.nodes]))
        self.routines = stack.enter_context(Routines(self.balancer.url))
        never = ["answer dropped after commit: claim"]  # a gateway is no worker
        self.injector = Injector(seed, deployment, self.ledger, self.balancer, server, never)
        deployment.operator.command("migrate")
        signed = {"signed_grants": [{"tool": "*", "audience": "ledger"}], "limits": {"lease": work.LEASE_SECONDS}}
        people = [{"username": name, "roles": ["approver"]} for name in work.PEOPLE]
        deployment.apply({"people": people, "agents": [{**work.shop(), **signed, "delegates_to": []}]})
        self.owner = self.routines.caller(work.OWNER, self._token("--person", work.OWNER))
        self.ports = [free_port(), free_port()]
        configs = [self._config(number, port) for number, port in enumerate(self.ports)]
        deployment.add_gateways(self.balancer.url, configs, {"TOKEN": self._token("--agent", work.SHOP), "KEY": _KEY})
        for number in range(_CALLERS):
            self.routines.start(partial(self._call, number, self._token("--agent", work.SHOP, "--scope", "gateway")))
        for routine, seconds in [(self._decide, 0.2), (self._settle, 1), (self._pause, 4)]:
            self.routines.repeat(routine, seconds)

    def run(self, least, faults):
        """Whether it came to its end."""
        for number in range(1, faults + 2):
            if not self._wait(iter(lambda n=number: self.ledger.effects >= max(1, least * n // (faults + 1)), True)):
                return False
            if number <= faults and not self._wait(self.injector.inject()):
                return False
        self.wanted = False
        return self._wait(iter(lambda: len(self.answers) == len(self.planned), True))

    def violations(self):
        grants = {k.request["attempt"]: k for k in self.balancer.acknowledgements if k.answer.get("verdict") == "go"}
        votes = {vote.ref: [vote] for vote in reversed(self.notes.votes)}
        evidence = SimpleNamespace(calls=self.ledger.calls, planned=self.planned, notes=self.notes, grants=grants)
        vars(evidence).update(votes=votes, root_of=str)
        checks = effects.repeated, effects.unapproved, control.granted_while_stopped
        return {
            **{_TITLES[check]: list(check(evidence)) for check in checks},
            _TITLES[records.misreported]: list(self._misreported()),
            "Answers with the credential": [ref for ref, answer in self.answers.items() if _KEY in answer.text],
            _TITLES[records.unavailable]: list(self.balancer.server_errors),
        }

    def _misreported(self):
        receipts = {call.ref: self.ledger.investigate(call.attempt)["id"] for call in self.ledger.calls}
        for ref, answer in self.answers.items():
            if answer.status_code not in (200, 403) or answer.json().get("id") != receipts.get(ref):
                yield f"{ref} has the receipt {receipts.get(ref)}, and its agent got {answer.status_code} {answer.text}"

    def _call(self, caller, token):
        """It sends each call to either gateway until one has a last word. Every second caller has keys of its own."""
        random = Random(f"{self.seed} {caller}")
        with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, timeout=5, trust_env=False) as http:
            for number in itertools.takewhile(lambda _: self.wanted, itertools.count()):
                ref, tool = f"{caller}.{number}", random.choice([_KEYED, _PLAIN])
                args = {"ref": ref, "account": caller, "amount": random.choices([5, 180, 2000], [16, 3, 1])[0]}
                self.planned[ref] = {**args, "agent": work.SHOP}
                request = {"json": args, "headers": {"Idempotency-Key": ref} if caller % 2 else {}}
                if random.random() < 0.08:
                    self._hang_ups[ref] = threading.Event()
                    with suppress(httpx2.TransportError):
                        self._send(http, random, tool, ref, request, timeout=0.5)
                    self._hang_ups[ref].set()
                    time.sleep(1)  # as for a restart, so that the answer finds nobody there
                while ref not in self.answers and self.wanted is not None:
                    with suppress(httpx2.TransportError):
                        self._send(http, random, tool, ref, request)
                    time.sleep(0 if ref in self.answers else 0.2)

    def _send(self, http, random, tool, ref, request, **options):
        answer = http.post(f"http://127.0.0.1:{random.choice(self.ports)}/{tool}/{tool}", **request, **options)
        if answer.status_code != 428:
            self.answers[ref] = answer

    def _let_its_caller_hang_up(self, call):
        if (gone := self._hang_ups.get(call.ref)) and not gone.is_set():
            gone.wait(_PATIENCE_SECONDS)
            self.notes.counts["a caller hangs up after the effect"] += 1
        return True

    def _decide(self):
        for approval in self.owner.get("/approvals", status="pending")["results"]:
            args = approval["args"]
            decision = Random(f"{self.seed} {args['ref']}").choice(["approve", "approve", "steer", "deny"])
            agreed = {"approve": args, "steer": {**args, "amount": 90}, "deny": None}[decision]
            self.notes.votes.append(Vote(work.OWNER, args["ref"], agreed, time.monotonic()))
            steer = {"args": agreed} if decision == "steer" else {}
            self.notes.counts[decision] += bool(
                act(self.owner, f"/approvals/{approval['token']}/decision", decision=decision, **steer)
            )

    def _settle(self):
        for escalation in self.owner.get("/escalations", status="open")["results"]:
            if escalation["kind"] == "unknown_outcome":
                run, key = escalation["run"], escalation["subject"]
                steps = self.owner.get(f"/runs/{run}/steps", limit=5000)["results"]
                for attempt in (one for step in steps if step["key"] == key for one in step["attempts"]):
                    if attempt["outcome"] == "unknown":
                        receipt = self.ledger.investigate(attempt["id"])
                        found = {"outcome": "done", "result": receipt} if receipt else {"outcome": "not_run"}
                        settled = act(self.owner, f"/runs/{run}/settle", key=key, attempt=attempt["id"], **found)
                        self.notes.counts[f"settle as {found['outcome']}"] += bool(settled)

    def _pause(self):
        seq = self.owner.post(f"/agents/{work.SHOP}/pause", reason="Simulated")["seq"]
        since = time.monotonic()
        time.sleep(self.random.uniform(0.2, 1))
        self.notes.stops.append(Stop("agent", None, since, time.monotonic()))
        self.owner.post(f"/agents/{work.SHOP}/resume", reason="Simulated", seq=seq)
        self.notes.counts["pause"] += 1

    def _strike(self, how, number):
        if process := self.deployment.agents[number].process:
            how(process.pid)

    def _token(self, *flags):
        return self.deployment.operator.command("token", "create", *flags).strip()

    def _config(self, number, port):
        upstreams = {
            tool: {
                "api": f"http://127.0.0.1:{self.ledger.port}",
                "headers": {"Authorization": "${KEY}", "X-Gateway": str(number)},
                "mapping": {"routes": {tool: {"route": f"POST /{tool}"}}},
                "agents": [work.SHOP],
            }
            for tool in (_KEYED, _PLAIN)
        }
        upstreams[_KEYED]["mapping"]["idempotency"] = {"header": "Idempotency-Key", "hours": 24}
        return {"port": port, "agents": {work.SHOP: "${TOKEN}"}, "upstreams": upstreams}

    def _wait(self, waiting):
        done, since = None, None
        for _ in waiting:
            self.deployment.keep_running()
            self.routines.check()
            if done != len(self.answers):
                done, since = len(self.answers), time.monotonic()
            elif time.monotonic() > since + _PATIENCE_SECONDS:
                return False
            time.sleep(0.05)
        return True


def trial(directory, seed, least, faults, postgresql_programs=None):
    """The trial when it is over, and its violations."""
    with ExitStack() as stack:
        server = postgresql_programs and stack.enter_context(throwaway_server(postgresql_programs, durable=True))
        course = Trial(stack, directory, seed, server)
        stack.callback(setattr, course, "wanted", None)
        halts = [] if course.run(least, faults) else ["the work came to a halt before the trial was over"]
    found = course.violations()
    found[_TITLES[records.unavailable]] += halts
    return course, found


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.gateways", description=__doc__)
    options, programs = prepare(parser, effects=300, faults=17)
    with tempfile.TemporaryDirectory(prefix="agentpause-gateways-") as scratch:
        (directory := options.logs or Path(scratch)).mkdir(parents=True, exist_ok=True)
        course, found = trial(directory, options.seed, options.effects, options.faults, programs)
    table("Faults", {kind.replace("agent", "gateway"): times for kind, times in course.injector.counts.items()})
    table("Acts of people and agents", course.notes.counts)
    table("Violations", {name: len(violations) for name, violations in found.items()})
    print(*(f"{name}: {one}" for name, violations in found.items() for one in violations[:10]), sep="\n")
    print(f"{'FAILED' if any(found.values()) else 'OK'}: {course.ledger.effects} effects.")
    return int(any(found.values()))


if __name__ == "__main__":
    sys.exit(main())
