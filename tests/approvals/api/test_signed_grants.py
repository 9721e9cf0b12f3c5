"""What the portal signs, read with another JOSE library than the one that signs it."""

import hashlib

import pytest
from joserfc import jwt
from joserfc.jwk import KeySet

from tests.support.api import Caller
from tests.support.team import REFUND

pytestmark = pytest.mark.filterwarnings("ignore:EdDSA is deprecated")


@pytest.fixture
def run(team):
    team.configure(signed_grants=[{"tool": "ref*", "audience": "payments"}, {"tool": "refund", "audience": "other"}])
    return team.agent.open()


def keys(team):
    return team.portal.send("GET", "/.well-known/jwks.json").json()


def read(team, verdict):
    return jwt.decode(verdict["grant"], KeySet.import_key_set(keys(team)), ["EdDSA"])


def check(team, grant):
    answer = Caller(team.portal.send, "", None).post("/signed-grants/check", grant=grant)
    assert answer["stands"] == (answer["reason"] is None)
    return answer["reason"]


def test_it_binds_the_steered_call_and_its_people(team, run):
    run = team.caller("agent", "bot", "--for", team.outsider.name).open()
    held = run.ask("refund", REFUND)
    assert "grant" not in held
    team.owner.decide(held, "steer", args={"order": "ORD-3300", "amount": 90.0})
    token = read(team, go := run.ask("refund", REFUND))
    assert token.header["typ"] == "agentpause-grant+jwt"
    assert token.claims == {
        "aud": "payments",
        "sub": team.agent.name,
        "acts_for": team.outsider.name,
        "run": run.id,
        "step": "refund",
        "attempt": go["attempt"],
        "tool": "refund",
        "args_sha256": hashlib.sha256(b'{"amount":90,"order":"ORD-3300"}').hexdigest(),
        "idempotency_key": go["idempotency_key"],
        "approved_by": [team.owner.name],
        "iat": token.claims["iat"],
        "exp": token.claims["iat"] + 60,
    }
    run.report("refund", go)
    assert "grant" not in run.ask("refund", REFUND)
    assert go["grant"].split(".")[2] not in str(run.journal())


def test_only_configured_tools_get_one_and_it_names_a_standing_grants_author(team, run):
    assert "grant" not in run.ask("email")
    assert read(team, run.ask("refund", {"amount": 1}, key="small")).claims["approved_by"] == []
    team.grant("backup")
    assert read(team, run.ask("refund", REFUND)).claims["approved_by"] == [team.backup.name]


def test_a_number_that_no_digest_covers_is_refused_before_anyone_is_asked(team, run):
    assert "Send it as text" in run.ask("refund", {"amount": 2**53}, expect=422)["detail"]
    assert (run.steps(), team.owner.get("/approvals")["results"]) == ({}, [])


def test_keys_rotate_daily_with_notice_and_all_at_once_with_the_secret_key(team, run, clock, settings):
    today, tomorrow, yesterday = (key["kid"] for key in keys(team)["keys"])
    assert all("d" not in key for key in keys(team)["keys"])
    assert read(team, run.ask("refund", {"amount": 1})).header["kid"] == today
    clock(86400)
    go = run.ask("refund", {"amount": 2}, key="later")
    published = {key["kid"] for key in keys(team)["keys"]}
    assert (read(team, go).header["kid"], today in published, yesterday in published) == (tomorrow, True, False)
    settings.SECRET_KEY = "another"
    assert check(team, go["grant"]) == "invalid"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda team, run, go: team.owner.control(run, "pause"), "paused"),
        (lambda team, run, go: team.owner.post(f"/agents/{team.agent.name}/pause", reason="Stop"), "paused"),
        (lambda team, run, go: team.owner.control(run, "abort"), "ended"),
        (lambda team, run, go: team.set_rules(default="deny"), "busy"),
        (lambda team, run, go: run.report("refund", go, "not_run"), "over"),
    ],
)
def test_the_online_check_knows_what_has_happened_since(team, run, change, reason):
    go = run.ask("refund", {"amount": 1})
    assert check(team, go["grant"]) is None
    change(team, run, go)
    entries = run.types()
    assert (check(team, go["grant"]), run.types()) == (reason, entries)


def test_the_online_check_tells_nothing_for_a_bad_or_an_old_grant(team, run, clock):
    first, second = (run.ask("refund", {"amount": n}, key=str(n))["grant"] for n in (1, 2))
    spliced = f"{first.rpartition('.')[0]}.{second.rpartition('.')[2]}"
    assert [check(team, bad) for bad in ("made-up", "é.é.é", "e30.e30.", spliced)] == ["invalid"] * 4
    clock(61)
    assert check(team, first) == "expired"


def test_the_setting_survives_the_config_file_and_is_bounded(team):
    team.configure(signed_grants=[{"tool": "refund", "audience": "payments", "lifetime": "5m"}])
    team.portal.apply(printed := team.portal.command("config"))
    claims = read(team, team.agent.open().ask("refund", {"amount": 1})).claims
    assert ("lifetime: 5m" in printed, claims["exp"] - claims["iat"]) == (True, 300)
    with pytest.raises(Exception, match="1h at most"):
        team.configure(signed_grants=[{"tool": "refund", "audience": "payments", "lifetime": "2h"}])


@pytest.mark.parametrize("outcome", ["not_run", "failed"])
def test_the_agents_word_does_not_take_a_signed_call_out_of_a_total(team, run, outcome):
    team.set_rules({"name": "daily", "then": "deny", "total": {"sum": "args.amount", "per": "24h", "over": 100}})
    for tool, later in (("credit", "go"), ("refund", "denied")):
        run.report(tool, run.ask(tool, {"amount": 60}), outcome)
        second = run.ask(tool, {"amount": 60}, key=f"{tool} again")
        assert second["verdict"] == later
        if later == "go":
            run.report(f"{tool} again", second, "not_run")
