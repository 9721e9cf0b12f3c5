"""After someone else resets a person's sign-in, the person is told and their weightier votes wait."""

import pytest

from approvals.access import Caller
from approvals.commands import accounts
from approvals.commands.people import confirm
from approvals.domain.refusals import Forbidden
from approvals.signin import passwords, people
from audit.format import Actor
from tests.approvals.admin.visitor import Visitor
from tests.approvals.signin.kit import DAY, NEW, enrol, follow, journalled, link_in, sign_in
from tests.approvals.signin.test_links import ask_for_reset
from tests.support import operator
from tests.support.team import LARGE_REFUND, REFUND

pytestmark = pytest.mark.one_database
OPERATOR = Caller(Actor("system", "command line"))


def held(team, quorum=2):
    team.set_rules({**LARGE_REFUND, "quorum": quorum})
    return team.agent.open().ask("refund", REFUND)


def told(mailoutbox):
    return {message.to[0] for message in mailoutbox if "rules wait until" in message.body and "quorum" in message.body}


def readdress(team, address="other@example.com"):
    page = Visitor(team.name("admin")).get(f"people/{team.name('owner')}/edit/")
    assert "You saved" in page.send(email=address, reason="Asked").text


def test_tokens_and_grants_wait_a_day_for_quorums_and_for_nothing_else(team, owner, clock):
    token = team.owner
    passwords.assign(OPERATOR, owner, "another-long-password")
    team.set_person("owner", groups=["support"])
    assert token.decide(held(team, 1), "approve")["status"] == "approved"
    request = held(team)
    for decision, more in (("approve", {}), ("steer", {"args": {"amount": 1}})):
        assert token.decide(request, decision, 409, **more)["code"] == "votes_wait"
    team.grant()
    assert team.backup.decide(request, "approve")["status"] == "pending"
    assert "because someone else set the account's password" in Visitor(owner).request(request).text
    token.decide(request, "deny")
    clock(DAY - 60)
    token.decide(request := held(team), "approve", 409)
    clock(60)
    assert token.decide(request, "approve")["status"] == "pending"


def test_a_vote_from_before_the_reset_stands(team, owner):
    team.owner.decide(request := held(team), "approve")
    passwords.assign(OPERATOR, owner, "another-long-password")
    assert team.backup.decide(request, "approve")["status"] == "approved"


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["second_factor", "start_over", "password", "invitation", "new_address", "provider"])
def test_each_reset_is_told_to_the_old_address_however_long_ago_it_changed(
    team, owner, visitor, mailoutbox, clock, request, cause
):
    admin = Caller.person(team.name("admin"))
    if cause == "second_factor":
        enrol(visitor)
    readdress(team, "between@example.com")
    readdress(team)
    clock(3 * DAY)
    team.owner.decide(held(team), "approve")
    if cause == "second_factor":
        people.reset_second_factor(admin, owner, "Lost phone")
    elif cause == "start_over":
        operator.command("invite", owner, "--start-over")
    elif cause == "password":
        passwords.assign(OPERATOR, owner, "another-long-password")
    elif cause == "invitation":
        accounts.remove_password(accounts.person_named(owner))
        people.invite(admin, owner, "Lost it")
    elif cause == "new_address":
        ask_for_reset("other@example.com")
        follow(link_in(next(message for message in mailoutbox if "Reset your" in message.subject))).send(**NEW)
    else:
        provider, cause = request.getfixturevalue("provider"), "new_address"
        provider.sign_in(provider.account(email="other@example.com", email_verified=True, groups=["support"]))
    assert told(mailoutbox) == {f"{owner}@example.com", "between@example.com", "other@example.com"}
    entry = journalled(owner, "votes_held")[-1][1]
    assert (entry["cause"], admin.name in entry["by"]) == (cause, True)
    assert team.caller("person", "owner").decide(held(team), "approve", 409)["code"] == "votes_wait"


@pytest.mark.slow
def test_an_invitation_for_an_account_that_was_in_use_waits_and_a_first_one_does_not(team, owner, visitor):
    accounts.remove_password(accounts.person_named(owner))
    for who in (owner, team.name("backup")):
        people.invite(Caller.person(team.name("admin")), who, "Joins")
    passwords.assign(OPERATOR, team.name("outsider"), "another-long-password")
    waits = [len(journalled(team.name(who), "votes_held")) for who in ("owner", "backup", "outsider")]
    assert waits == [1, 0, 0]


@pytest.mark.slow
def test_a_new_address_waits_once_and_ones_own_not_at_all(team, owner, mailoutbox, clock):
    def reset_at(address):
        ask_for_reset(address)
        follow(link_in([message for message in mailoutbox if "Reset your" in message.subject][-1])).send(**NEW)
        return len(journalled(owner, "votes_held"))

    readdress(team)
    readdress(team, f"{owner}@example.com")
    assert reset_at(f"{owner}@example.com") == 0
    readdress(team)
    assert reset_at("other@example.com") == 1
    clock(DAY)
    assert reset_at("other@example.com") == 1


@pytest.mark.slow
def test_only_an_administrator_with_no_part_in_it_ends_the_wait(team, owner, visitor):
    for who in ("owner", "backup", "outsider"):
        team.set_person(who, roles=["administrator", "approver"])
    enrol(visitor)
    admin = Visitor(team.name("admin"))
    page = admin.get(f"people/{owner}/second-factor/").send(reason="Lost phone")
    assert "An administrator who had no part in the change must confirm it" in page.text
    team.password_for("outsider")
    passwords.assign(OPERATOR, team.name("outsider"), "another-long-password")
    admin.get("people/-/add/").send(username=team.name("new"), roles=["administrator"], reason="Joins")
    for who in ("admin", "owner", "outsider", "new"):
        assert Visitor(team.name(who)).get(f"people/{owner}/confirm/").send(reason="Fine").status == 403
    for caller in (OPERATOR, Caller.person(team.name("auditor"))):
        with pytest.raises(Forbidden):
            confirm(caller, owner, "", "Fine")

    form = Visitor(team.name("backup")).get(f"people/{owner}/confirm/")
    enrol(sign_in(owner).visitor)
    assert "changed again since you looked" in (form := form.send(reason="I called them")).text
    team.owner.decide(request := held(team), "approve", 409)
    assert f"confirmed that {owner} holds their account" in form.send(reason="I called them").text
    assert journalled(owner, "votes_released") == [("votes_released", {"reason": "I called them"})]
    team.owner.decide(request, "approve")
