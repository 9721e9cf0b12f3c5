"""The verifier, against the published vectors and against a real portal. FastAPI is in tests/integrations."""

import hashlib
import io
import json

import pytest
import rfc8785
import time_machine
from django.http import JsonResponse
from django.test import Client
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from rest_framework.response import Response
from rest_framework.views import APIView

from agentpause_client import Agent, current_step
from agentpause_client.signed_grants import GrantRefused, Verifier
from tests.support.api import fresh
from tests.support.portal import ROOT, free_port, together

pytestmark = pytest.mark.one_database
VECTORS = json.loads((ROOT / "docs/reference/signed-grant-vectors.json").read_text())
ARGS = {"order": 7, "amount": 9}


def refusal(verifier, grant, tool="refund", args=ARGS):
    try:
        verifier.verify(grant, tool, args)
    except GrantRefused as refused:
        return refused.code
    return None


@pytest.fixture
def run(live_team):
    live_team.configure(signed_grants=[{"tool": "refund", "audience": "payments"}])
    return live_team.agent.open()


def test_the_published_vectors(tmp_path, monkeypatch):
    for vector in VECTORS["digests"]:
        canonical = rfc8785.dumps(json.loads(vector["json"]))
        assert (canonical.decode(), hashlib.sha256(canonical).hexdigest()) == (vector["canonical"], vector["sha256"])
    published = json.dumps(VECTORS["jwks"]).encode()
    monkeypatch.setattr("urllib.request.OpenerDirector.open", lambda *given, **options: io.BytesIO(published))
    verifier = Verifier(VECTORS["audience"], used=tmp_path / "used", url="http://127.0.0.1:1")
    with time_machine.travel(VECTORS["now"]):
        found = {one["name"]: refusal(verifier, one["grant"], one["tool"], one["args"]) for one in VECTORS["grants"]}
    assert found == {one["name"]: one["refused"] for one in VECTORS["grants"]}


def test_a_tool_is_handed_its_grant(live_team, portal, run, tmp_path):
    agent, verifier = (
        Agent(portal.url, live_team.agent.token),
        Verifier("payments", used=tmp_path / "u", url=portal.url),
    )

    @agent.tool
    def refund(order, amount):
        step = current_step()
        assert step.grant not in repr(step)
        grant = verifier.verify(step.grant, "refund", {"order": order, "amount": amount})
        return [grant.agent, grant.idempotency_key == step.idempotency_key]

    with agent.run(fresh(), intent="Refund"):
        assert refund(**ARGS) == [live_team.agent.name, True]


def test_a_step_gets_in_once_whichever_verifier_or_attempt_it_comes_by(portal, run, tmp_path):
    go = run.ask("refund", ARGS)
    verifiers = [Verifier("payments", used=tmp_path / "used", url=portal.url) for _ in range(4)]
    codes = together(*[lambda one=one: refusal(one, go["grant"]) for one in verifiers])
    assert (codes.count(None), codes.count("used")) == (1, 3)
    run.report("refund", go, "not_run")
    assert refusal(verifiers[0], run.ask("refund", ARGS)["grant"]) == "used"


def test_only_the_online_check_knows_of_a_pause_and_an_outage_refuses(live_team, portal, proxy, run, tmp_path):
    first, second = (run.ask("refund", ARGS, key=key)["grant"] for key in "ab")
    online = Verifier("payments", used=tmp_path / "used", url=proxy.url, online=True)
    live_team.owner.control(run, "pause")
    assert refusal(online, first) == "withdrawn"
    assert refusal(Verifier("payments", used=tmp_path / "used", url=portal.url), second) is None
    live_team.owner.control(run, "resume")
    proxy.down = True
    assert refusal(online, first) == "unavailable"
    assert refusal(Verifier("payments", used=bool, url=f"http://127.0.0.1:{free_port()}"), first) == "unavailable"
    proxy.down = False
    assert refusal(online, first) is None


@pytest.mark.parametrize("kind", ["sync", "async", "drf"])
def test_a_view_runs_only_for_exactly_the_granted_call(portal, run, tmp_path, settings, kind):
    require = Verifier("payments", used=tmp_path / "used", url=portal.url).require("refund")

    def view(request, order):
        return JsonResponse(request.signed_grant.args)

    async def async_view(request, order):
        return view(request, order)

    class Refunds(APIView):
        @require
        def post(self, request, order):
            return Response({**request.data, "order": request.signed_grant.args["order"]})

    views = {"sync": csrf_exempt(require(view)), "async": csrf_exempt(require(async_view)), "drf": Refunds.as_view()}
    settings.MIDDLEWARE = []
    settings.ROOT_URLCONF = type("Urls", (), {"urlpatterns": [path("<int:order>", views[kind])]})
    granted = {"AgentPause-Grant": run.ask("refund", ARGS)["grant"]}

    def post(target="/7", body='{"amount": 9}', label="application/json", headers=granted):
        return Client().generic("POST", target, body, label, headers=headers)

    others = [post("/8"), post("/7?amount=900"), post("/7?to=me"), post(body='{"amount": 90}'), post(body="[9]")]
    others += [post(label="application/x-www-form-urlencoded"), post(body='{"amount": 9, "order": 7}')]
    assert [(one.status_code, one.json()["code"]) for one in others] == [(403, "arguments")] * 7
    assert (post(headers={}).status_code, post().json(), post().status_code) == (401, ARGS, 409)
