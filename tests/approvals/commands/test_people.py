import pytest

from approvals import models
from approvals.access import Caller
from approvals.commands import configuration, people
from approvals.domain.context import SYSTEM
from approvals.domain.records import PersonSettings
from approvals.domain.refusals import Conflict, Forbidden, Invalid
from approvals.domain.team.configuration import Configuration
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


def test_a_vote_behind_an_attempt_that_did_not_run_is_voided_too(team):
    run = team.agent.open()
    team.backup.decide(run.ask("refund", REFUND), "approve")
    granted = run.ask("refund", REFUND)
    team.set_person("backup", active=False)
    run.report("refund", granted, "not_run")
    team.set_person("backup", active=True)
    assert run.ask("refund", REFUND)["verdict"] == "wait"


def test_only_a_file_that_says_so_brings_back_someone_deactivated_in_the_portal(team):
    leaver = models.Person.objects.filter(username=team.name("backup"))
    people.deactivate(Caller.person(team.name("admin")), team.name("backup"), None, "Left the company")
    for settings, active in (({}, False), ({"groups": ["x"]}, False), ({"active": True}, True)):
        team.set_person("backup", **settings)
        assert leaver.get().is_active == active
    team.set_person("backup", active=False)
    team.set_person("backup")
    assert leaver.get().is_active


@pytest.mark.parametrize("has_password", [True, False])
def test_starting_over_revokes_tokens_and_grants(team, has_password):
    grant = team.grant()
    if has_password:
        team.password_for("owner")
    team.portal.command("invite", team.owner.name, "--start-over")
    team.owner.get("/runs", 401)
    assert team.admin.get(f"/grants/{grant['id']}")["status"] == "revoked"


def test_an_owner_whom_the_provider_demoted_blocks_no_other_change(team):
    demoted = Configuration(people={team.name("owner"): PersonSettings()}, from_provider=True)
    configuration.apply(Caller(SYSTEM), demoted, "As the provider said")
    team.set_rules(default="deny")
    assert team.portal.apply(team.portal.command("config")) == "Nothing to change.\n"
