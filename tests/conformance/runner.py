"""Plays the suite's scenarios through players, which are programs that use a client. It acts as the people."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import yaml

from tests.client.kit import in_background, pending
from tests.client.proxy import Proxy
from tests.support.api import Run
from tests.support.portal import ROOT, eventually

_HERE = Path(__file__).parent
PYTHON = [sys.executable, "-m", "tests.conformance.player"]
SCENARIOS = {one["name"]: one for one in yaml.safe_load((_HERE / "scenarios.yaml").read_text())}
KEYS = json.loads((_HERE / "keys.json").read_text())
_TOOLS = ("email", "refund", "debit", "credit")


class Player:
    def __init__(self, command):
        self._command = command
        self._process = None

    def play(self, order, on_effect):
        """Its last line."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "encoding": "utf-8"}
        self._process = self._process or subprocess.Popen(self._command, cwd=ROOT, **pipes)
        print(json.dumps(order), file=self._process.stdin, flush=True)
        for line in map(json.loads, self._process.stdout):
            if "effect" not in line:
                return line
            on_effect(line)
            print(file=self._process.stdin, flush=True)
        self.close()
        return {"ends": "death"}

    def close(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


class Performance:
    """Each order goes to the next of the players, so that one client must go on where another has stopped."""

    def __init__(self, team, players, scenario):
        self._team, self._players, self._scenario = team, itertools.cycle(players), scenario
        self._token = None
        self._idempotency_keys = set()

    @property
    def run(self):
        runs = self._team.agent.get("/runs")["results"]
        return Run(self._team.agent, next(run["id"] for run in runs if run["key"] == "run"))

    def perform(self):
        for line in self._scenario["script"]:
            self._obey(line)

    def _obey(self, line):
        owner = self._team.owner
        match line:
            case {"do": _}:
                self._order(line)
            case {"decide": decision}:
                owner.decide(pending(owner)[0]["token"], **decision)
            case {"control": verb}:
                owner.control(self.run, verb, **line.get("with", {}))
            case {"until": state}:
                eventually(lambda: state in [step["state"] for step in self.run.steps().values()])
            case {"settle": settlement}:
                [step] = [step for step in self.run.steps().values() if step["state"] == "unknown"]
                owner.control(self.run, "settle", key=step["key"], attempt=step["attempt"], **settlement)
            case _:
                raise NotImplementedError(line)

    def _order(self, line):
        team, effects, meanwhile = self._team, [], line.get("meanwhile", {})
        proxy = Proxy(team.portal.url) if "lose" in line else None
        for route in line.get("lose", ()):
            proxy.lose_answer(route)

        def on_effect(told):
            effects.append(told["effect"])
            self._idempotency_keys.add(told["idempotency_key"])
            if act := meanwhile.get(told["effect"][0]):
                self._obey(act)

        order = {"run": "run", "varies": None, "trouble": {}, "defaults": {}, "seconds": 0.5, **self._scenario, **line}
        order["tools"] = {name: {} for name in _TOOLS} | self._scenario.get("tools", {})
        order |= {"url": (proxy or team.portal).url, "agent_token": team.agent.token, "owner": team.owner.name}
        person = "held" in meanwhile and in_background(self._obey, meanwhile["held"])
        try:
            ending = next(self._players).play({**order, "token": self._token}, on_effect)
        finally:
            if proxy:
                proxy.close()
        if person:
            person.result()
        self._token = ending.get("token", self._token)

        assert (effects, ending.get("ends")) == (line.get("effects", []), line.get("ends")), (line, ending)
        assert ending.get("returns") == line.get("returns"), line
        if "status" in line:
            assert self.run.status == line["status"]
        if "record" in line:
            assert line["record"].items() <= self.run.read().items()
        if "escalations" in line:
            assert team.agent.get("/escalations", run=self.run.id)["results"] == line["escalations"]
        if "idempotency_keys" in line:
            assert len(self._idempotency_keys) == line["idempotency_keys"]


def check_keys(team, players):
    """Each instruction makes the step with its key, and its arguments reach the tool unchanged."""
    task = [case["instruction"] for case in KEYS]
    effects = [[line["call"], line["args"]] for line in task if "call" in line]
    script = [
        {"do": "start", "effects": effects, "ends": "PendingApproval"},
        {"do": "resume", "ends": "PendingApproval"},
    ]
    performance = Performance(team, players, {"task": task, "script": script})
    performance.perform()
    assert list(performance.run.steps()) == [case["key"] for case in KEYS]
