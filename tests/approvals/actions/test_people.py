import pytest

from approvals import models
from approvals.access import Caller
from approvals.actions import people
from approvals.contract.refusals import Conflict, Forbidden, Invalid
from tests.support.team import REFUND


def test_deactivation_voids_votes_and_tokens_for_good(team):
    team.require_votes(2, "owner", "backup", "outsider")
    run, acting = team.agent.open(), team.caller("agent", "bot", "--for", team.backup.name)
    pending, approved = (run.ask("refund", REFUND, key=key) for key in ("pending", "approved"))
    for who, held in ((team.backup, pending), (team.backup, approved), (team.owner, approved)):
        who.decide(held, "approve")
    team.set_person("backup", active=False)
    team.set_person("backup", active=True)

    assert run.types().count("vote.voided") == 2
    assert team.owner.decide(pending, "approve")["status"] == "pending"
    assert run.ask("refund", REFUND, key="approved")["verdict"] == "wait"
    for holder in (team.backup, acting):
        holder.get("/runs", 401)


def test_an_heir_gets_the_agents_and_open_runs_of_someone_deactivated(team):
    team.configure(backups=[])
    run, administrator = team.agent.open(), Caller.person(team.admin.name)
    held = run.ask("refund", REFUND)
    people.deactivate(administrator, team.name("owner"), team.outsider.name, "Left the company")
    assert (run.read()["owner"], team.agent.open().read()["owner"]) == (team.outsider.name,) * 2
    assert run.escalations() == []
    assert team.outsider.decide(held, "approve")["status"] == "approved"


def test_an_administrator_who_inherits_gains_no_vote_on_what_is_open(team):
    held = team.agent.open().ask("refund", REFUND)
    people.deactivate(Caller.person(team.admin.name), team.name("owner"), team.admin.name, "Left the company")
    team.admin.decide(held, "approve", 403)


@pytest.mark.parametrize(
    ("by", "who", "heir", "refusal"),
    [
        ("owner", "backup", None, Forbidden),
        ("admin", "admin", None, Conflict),
        ("admin", "owner", "auditor", Invalid),
        ("admin", "owner", "owner", Invalid),
    ],
)
def test_a_deactivation_that_is_refused(team, by, who, heir, refusal):
    with pytest.raises(refusal):
        people.deactivate(Caller.person(team.name(by)), team.name(who), heir and team.name(heir), "Left")
    assert not models.Person.objects.filter(is_active=False).exists()
