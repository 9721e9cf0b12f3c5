"""The log says what happened to which request, and holds no secret."""

import json
import logging
import re
from urllib.parse import urlsplit

import pytest
from websockets.sync.client import connect

from agentpause import logs
from tests.agentpause.kit import call
from tests.support.portal import eventually
from tests.support.receivers import SECRET, http_receiver
from tests.support.team import Team

TOKEN = f"ap_0123456789ab_{'PLANTED' * 3}"


def formatted(message, error=None, name="django.request", **extra):
    record = logging.makeLogRecord({"name": name, "msg": message, "exc_info": error and (None, error, None), **extra})
    return json.loads(logs.Json().format(record)), logs.Text().format(record)


@pytest.mark.parametrize(
    ("given", "is_kept"),
    [("trace-1:a_b.C=", True), ("", False), ("two words", False), ('"é', False), ("x" * 65, False)],
)
def test_a_request_id_is_kept_if_well_formed_and_made_otherwise(given, is_kept):
    answered = call("/livez", {"X-Request-ID": given}).headers["x-request-id"]
    assert answered == given if is_kept else re.fullmatch("[0-9a-f]{32}", answered)


@pytest.mark.parametrize(
    ("message", "left"),
    [
        ("Internal Server Error: /admin/login/link/PLANTED/", "/admin/login/link/[hidden]/"),
        ("Forbidden: /admin/setup/first:1:PLANTED/", "/admin/setup/[hidden]/"),
        (f"Token {TOKEN} and whsec_PLANTED", "ap_0123456789ab_[hidden]"),
        (f"Bearer {TOKEN}", "Bearer [hidden]"),
        ("POST https://me:PLANTED@hooks.example.com/PLANTED?PLANTED failed", "https://hooks.example.com/[hidden] f"),
        ("slack://PLANTED/b/c and postgres://me:PLANTED@db/x", "slack://[hidden]"),
        ("the key is PLANTED-key", "the key is [hidden]"),
    ],
)
def test_what_a_library_logs_is_redacted(settings, message, left):
    settings.SECRET_KEY = "PLANTED-key"
    fields, text = formatted(message, OSError(message), request="<WSGIRequest: GET '/?code=PLANTED'>")
    assert (left in fields["message"], left in fields["exception"], left in text) == (True, True, True)
    assert "PLANTED" not in f"{fields}{text}"


def test_an_exception_says_where_and_quotes_no_value_unless_debugging(caplog):
    argument = "PLANTED"
    with pytest.raises(ValueError, match=argument) as raised:
        int(argument)
    error = RuntimeError(argument)
    error.__cause__ = raised.value
    fields, text = formatted("Failed", error)
    assert all(part in fields["exception"] for part in ("int(argument)", "ValueError", "RuntimeError"))
    assert argument not in f"{fields}{text}"

    task = f"Failed 'approvals.tasks.sweep' (a-b) - {argument} : Traceback\n  File \"x.py\"\nKeyError: {argument}"
    assert formatted(task, name="django-q")[0]["message"].endswith('  File "x.py"\nKeyError')
    assert argument not in formatted(task, name="django-q")[1]

    caplog.set_level(logging.DEBUG, "agentpause")
    assert argument in formatted("Failed", error)[1]


@pytest.mark.slow
def test_a_portal_and_its_worker_log_json_with_request_ids_and_without_planted_secrets(own_portal):
    variables = {"LOG_FORMAT": "json", "LOG_LEVEL": "debug", "NOTIFY_PRIVATE_ADDRESSES": "true"}
    if database := own_portal.env["AGENTPAUSE_DATABASE_URL"]:
        variables["DATABASE_URL"] = database.replace("@", f"{'' if urlsplit(database).password else ':PLANTED-db'}@")
    # With no mail server, emails would go to standard output, which is kept with the log here.
    variables["EMAIL_URL"] = f"filemail:///{own_portal.home}/emails"
    own_portal.env |= {f"AGENTPAUSE_{name}": value for name, value in variables.items()}
    team = Team(own_portal.start())
    link = urlsplit(own_portal.command("invite", team.name("owner")).strip()).path
    with http_receiver() as receiver:
        receiver.answers = [500]
        team.configure(notify=[{"webhook": f"{receiver.url}/PLANTED", "secret": SECRET, "arguments": True}])
        run = team.agent.open(intent="PLANTED")
        run.ask("refund", {"amount": 180, "card": "PLANTED"}, key="PLANTED")
        run.post("steps", 422, PLANTED="PLANTED")
        eventually(lambda: "It answered 500" in own_portal.log, 90)
    for path in (
        link,
        link[:-1],
        f"/{link}",
        "/admin/login/?next=/PLANTED",
        "/static/PLANTED",
        f"/api/v1/runs/{TOKEN}",
    ):
        assert own_portal.send("GET", path).headers["X-Request-ID"]
    own_portal.send("POST", link, data={"new_password1": "PLANTED"}, headers={"X-Request-ID": "no-csrf"})
    address, bearer = f"ws://127.0.0.1:{own_portal.port}/ws/changes?PLANTED", f"Bearer {team.agent.token}"
    with connect(address, additional_headers={"Authorization": bearer}, proxy=None, open_timeout=60) as socket:
        assert socket.response.headers["X-Request-ID"]
    own_portal.stop()

    secrets = ("PLANTED", team.agent.token[-64:], link.split("/")[-2], SECRET)
    assert [secret for secret in secrets if secret in own_portal.log] == []
    lines = [json.loads(line) for line in own_portal.log.splitlines() if line.startswith("{")]
    refused = [(line["logger"], line.get("status")) for line in lines if line.get("request_id") == "no-csrf"]
    assert refused == [("django.security.csrf", None), ("agentpause.access", 403)]
    steps = [(line["run"], line["status"]) for line in lines if line.get("route") == "/api/v1/runs/<run_id>/steps"]
    assert steps == [(run.id, 200), (run.id, 422)]
    assert any(
        line["logger"] == "approvals.commands.outbox" and line["pid"] != own_portal.process.pid for line in lines
    )
