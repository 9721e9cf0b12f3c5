import re

from django.contrib.sessions.models import Session

from approvals import models
from audit.models import Entry
from tests.support.api import Caller

TOKEN = re.compile(r"ap_[0-9a-f]{12}_[0-9a-f]{64}")


def holder(team, page):
    return Caller(team.portal.send, "", TOKEN.search(page.html)[0])


def test_an_agents_token_is_in_one_answer_and_nowhere_else(team, visit):
    admin = visit("admin")
    typed = {**admin.get("tokens/agent/", agent=team.name("bot")).form(), "reason": "Deploying"}
    response = admin.client.post("/admin/tokens/agent/", {**typed, "acts_for": team.name("backup")})
    token = TOKEN.search(response.text)[0]
    assert "no-store" in response["Cache-Control"]
    assert Caller(team.portal.send, "", token).open().status == "running"

    listed = admin.get("tokens/")
    assert f"{token[:15]} active Agent · full scope · acts for {team.name('backup')}" in listed.text
    kept = [listed.html, response.headers, admin.client.cookies, *(s.get_decoded() for s in Session.objects.all())]
    assert token[16:] not in str([*kept, *Entry.objects.values_list("payload__text")])


def test_a_reload_makes_no_second_token(team, visit):
    form, other = visit("owner").get("tokens/own/"), visit("backup").get("tokens/own/")
    holder(team, form.send(reason="A script")).get("/runs")
    reloaded = form.send(reason="A script")
    assert ("No new token was made" in reloaded.text, models.Token.objects.count()) == (True, 1)
    assert TOKEN.search(other.send(reason="Someone else's is no hindrance").html)
    assert TOKEN.search(reloaded.send().html)


def test_rotating_with_an_overlap_and_revoking(team, visit, clock):
    old, admin = team.agent, visit("admin")
    form = admin.get(f"tokens/{old.token[3:15]}/rotate/")
    assert "is not a duration" in form.send(overlap="soon", reason="Routine").text
    new = holder(team, form.send(overlap="15 min", reason="Routine"))
    assert "rotated already" in form.send(overlap="15 min", reason="Routine").text
    old.get("/runs")
    clock(15 * 60)
    old.get("/runs", 401)
    assert f"{old.token[:15]} rotated" in admin.get("tokens/", state="ended").text

    revoke = visit("owner").get(f"tokens/{new.token[3:15]}/revoke/")
    assert new.token not in revoke.send(reason=f"Found {new.token} in a log").html
    new.get("/runs")
    revoke.send(reason="Leaked")
    new.get("/runs", 401)


def test_people_see_their_own_tokens_and_their_agents(team, visit):
    ids = {who: getattr(team, who).token[:15] for who in ("agent", "owner", "outsider")}
    for who, sees in (("owner", {"agent", "owner"}), ("outsider", {"outsider"}), ("auditor", set(ids))):
        text = visit(who).get("tokens/").text
        assert {name for name, token_id in ids.items() if token_id in text} == sees
