"""One run with something of every kind in it, and a caller in each relation to it."""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.cookies import SimpleCookie
from string import Template

from django.conf import settings
from django.db import connection, transaction
from django.test import Client

from agentpause.asgi import is_for_the_api
from approvals import models
from approvals.admin import setup
from audit.models import Entry
from tests.approvals.access.expectations import GUESTS, PEOPLE
from tests.support import in_process, operator
from tests.support.team import LARGE_REFUND, Team

PRIVATE = "zq7private"  # in everything that the run's agent wrote
LISTED = [{"email": "listed@example.com"}]
_WRITE = re.compile(r'\s*(?:INSERT(?: OR \w+)? INTO|UPDATE|DELETE FROM) "?(\w+)', re.IGNORECASE)


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@dataclass
class Answer:
    response: object
    text: str
    written: set  # the tables, of which the journal is one

    @property
    def status(self):
        return self.response.status_code


class Scene:
    def __init__(self):
        self._client = Client()
        setup_token = setup.link("").split("/")[-2]
        self.team = team = Team(in_process.portal)
        for who in GUESTS:
            team.set_person(who)
        team.set_person("spare", notify=LISTED)
        team.set_person("departed", roles=["administrator", "approver"])
        team.configure("stranger", owner=team.name("outsider"), backups=[])
        team.configure(
            notify=LISTED, policy={"default": "allow", "rules": [{**LARGE_REFUND, "approvers": [team.name("named")]}]}
        )
        operator.apply(json.dumps({"audit": {"notify": LISTED}}))
        self._give_credentials()
        team.set_person("departed", roles=["administrator", "approver"], active=False)
        self.things = {
            **{who: team.name(who) for who in ("owner", "spare", "departed")},
            **self._run(),
            "name": team.agent.name,
            "grant_id": team.grant(tool="credit")["id"],
            "token_id": team.agent.token.split("_")[1],
            "setup_token": setup_token,
            "in_an_hour": (datetime.now(UTC) + timedelta(hours=1)).isoformat(),
            "tomorrow": (datetime.now(UTC) + timedelta(days=1)).date().isoformat(),
        }

    def _give_credentials(self):
        team, people = self.team, (*PEOPLE, "departed")
        self.tokens = {
            **{who: team.caller("person", who).token for who in people},
            "agent": team.agent.token,
            "reader": team.caller("agent", "bot", "--scope", "read").token,
            "signaller": team.caller("agent", "bot", "--scope", "signal").token,
            "gateway caller": team.caller("agent", "bot", "--scope", "gateway").token,
            "stranger": team.caller("agent", "stranger").token,
        }
        self.sessions = {}
        for who in people:
            self._client.cookies = SimpleCookie()
            self._client.force_login(models.Person.objects.get(pk=team.name(who)))
            self.sessions[who] = self._client.cookies[settings.SESSION_COOKIE_NAME].value
        # Made now, or the first test to use them would take them away again.
        assert all(getattr(team, who) for who in ("owner", "admin"))

    def _run(self):
        team = self.team
        self.run = run = team.agent.open(intent=f"Refund {PRIVATE}")
        run.post("memos", key="plan", value=PRIVATE)
        run.act([], "reserve", {"order": PRIVATE}, undo={"tool": "release", "args": {"order": PRIVATE}})
        held = run.ask("refund", {"order": PRIVATE, "amount": 180}, reason=PRIVATE)
        run.report("deploy", run.ask("deploy", {"order": PRIVATE}, attempt="a"), "unknown", error=PRIVATE)
        [unknown] = run.escalations()
        obligation = {"what": PRIVATE, "delegate": team.name("delegate")}
        run.sleep(team.name("contact"), reason=PRIVATE, obligations=[obligation])
        return {
            "run_id": run.id,
            "token": held["approval"],
            "escalation_id": unknown["id"],
            "seq": models.Step.objects.get(key="deploy").seq,
            "entry_id": Entry.objects.get(stream=f"run:{run.id}", seq=1).pk,
        }

    def credentials(self, who, door):
        """Headers for the `api` or for the `pages`."""
        if who == "wrong door":
            return self.credentials("admin", "api" if door == "pages" else "pages")
        if who == "nobody":
            return {}
        if door == "api" or who == "gateway caller":
            return {"Authorization": f"Bearer {self.tokens[who]}"}
        return {"Cookie": f"{settings.SESSION_COOKIE_NAME}={self.sessions[who]}"}

    def ask(self, who, door, method, path, body=None, headers=None):
        """One request, of which nothing is kept. CSRF is not checked, so that it cannot be why one is refused."""
        written, self._client.cookies = set(), SimpleCookie()
        headers = {**self.credentials(who, door), **(headers or {})}

        def watch(execute, sql, *rest):
            written.update(found[1] for found in [_WRITE.match(sql)] if found)
            return execute(sql, *rest)

        with undone(), connection.execute_wrapper(watch):
            if is_for_the_api(path.partition("?")[0]):
                response = in_process.send(method, path, json=body, headers=headers)
            elif method == "POST":
                response = self._client.post(path, body, headers=headers)
            else:
                response = self._client.get(path, headers=headers)
            text = response.getvalue().decode()
        bookkeeping = {"django_session", settings.CACHES["default"].get("LOCATION")}
        return Answer(response, f"{response.headers} {response.cookies} {text}", written - bookkeeping)


def filled(value, things):
    if isinstance(value, dict):
        return {key: filled(member, things) for key, member in value.items()}
    return Template(value).substitute(things) if isinstance(value, str) else value
