import pytest

from approvals.access import Caller
from approvals.commands import tokens
from approvals.domain.refusals import Conflict, Forbidden, Invalid
from tests.support.api import Caller as ApiCaller


def test_a_rotated_token_keeps_its_terms_and_the_old_one_only_its_overlap(team, clock):
    old = team.caller("agent", "bot", "--scope", "read", "--expires", "1d")
    new = ApiCaller(team.portal.send, "", team.portal.command("token", "rotate", old.token, "--overlap", "1h").strip())
    old.get("/runs")
    new.post("/runs", 403, key="k", intent="x")
    with pytest.raises(Conflict):
        tokens.rotate(Caller.person(team.admin.name), old.token, "Again")
    clock(3600)
    old.get("/runs", 401)
    new.get("/runs")
    clock(86400)
    new.get("/runs", 401)


def test_an_administrator_cannot_get_a_token_in_someone_elses_name(team):
    administrator = Caller.person(team.admin.name)
    with pytest.raises(Forbidden):
        tokens.create(administrator, person=team.owner.name, reason="To vote as them")
    with pytest.raises(Forbidden):
        tokens.rotate(administrator, team.owner.token, "To vote as them")
    assert tokens.create(Caller.person(team.owner.name), person=team.owner.name, reason="For a script")
    tokens.revoke(administrator, team.owner.token, "Leaked")
    team.owner.get("/runs", 401)


def test_a_token_reads_its_own_terms_while_it_is_valid(team):
    caller = team.caller("agent", "bot", "--scope", "gateway", "--for", team.owner.name)
    terms = {"agent": team.agent.name, "person": None, "scope": "gateway", "acts_for": team.owner.name}
    assert caller.get("/token") == {"id": tokens.id_of(caller.token), **terms, "expires_at": None, "mode": "enforce"}
    own = team.owner.get("/token")
    assert (own["agent"], own["person"], own["scope"], bool(own["expires_at"])) == (None, team.owner.name, "full", True)
    tokens.revoke(Caller.person(team.owner.name), caller.token, "Leaked")
    caller.get("/token", 401)


def test_only_an_agent_has_a_gateway_token(team):
    with pytest.raises(Invalid, match="Only an agent's token"):
        tokens.create(Caller.person(team.owner.name), person=team.owner.name, scope="gateway", reason="To call tools")
