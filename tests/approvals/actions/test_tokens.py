import pytest

from approvals.access import Caller
from approvals.actions import tokens
from approvals.contract.refusals import Conflict, Forbidden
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
