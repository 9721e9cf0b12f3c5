"""Bursts, quiet hours and digests, with the worker's tasks run in this process so that time can be moved."""

from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from approvals import models, tasks
from approvals.domain.team.preferences import Preferences
from tests.approvals.admin.visitor import Visitor
from tests.support.team import REFUND

slow = pytest.mark.slow
ASKS, REMINDS = "asks to use refund", "is still waiting for a decision"


@pytest.fixture
def heard(team, clock, mailoutbox):
    """Moves time on by so many minutes, and gives the new subjects of that person."""

    def heard(minutes=0, who="owner"):
        clock(minutes * 60)
        tasks.sweep()
        tasks.deliver()
        theirs = [mail for mail in mailoutbox if mail.to[0].lower() == f"{team.name(who)}@example.com"]
        mailoutbox[:] = [mail for mail in mailoutbox if mail not in theirs]
        heard.bodies = [mail.body for mail in theirs]
        return [mail.subject.removeprefix(f"{team.agent.name} ") for mail in theirs]

    return heard


def ask(team, times=1):
    return [team.agent.open(heartbeat_seconds=3600).ask("refund", REFUND) for _ in range(times)]


def choose(team, who, **typed):
    return Visitor(team.name(who)).get("my-notifications/").send(**typed)


def in_hours(hours):
    return f"{timezone.now() + timedelta(hours=hours):%H:%M}"


def quiet(team, *people):
    for who in people:
        choose(team, who, quiet_from=in_hours(-1), quiet_until=in_hours(2))


def test_the_first_goes_at_once_and_the_rest_in_summaries_further_apart_but_a_webhook_gets_each(team, receiver, heard):
    team.configure(notify=[receiver.destination], escalation={"after": "5h", "expire": "24h"})
    held = ask(team, 4)
    assert (heard(), heard(1), len(receiver.verified())) == ([ASKS], [], 4)
    team.owner.decide(held[1], "deny")
    assert heard(1.1) == ["2 requests are waiting"]
    assert f"2 × {team.agent.name} {ASKS}" in heard.bodies[0]  # noqa: RUF001
    assert heard.bodies[0].endswith("/admin/inbox/")
    ask(team, 2)
    assert (heard(9), heard(1.1)) == ([], ["2 requests are waiting"])
    ask(team)
    assert (heard(29), heard(1.1), heard(130)) == ([], [ASKS], [])
    ask(team)
    assert heard() == [ASKS]


@slow
def test_chat_is_summarised_too(team, receiver, heard):
    team.configure(notify=[{"apprise": receiver.url.replace("http", "json")}])
    ask(team, 3)
    heard(), heard(2.1)
    assert [chat["title"] for chat in receiver.bodies()] == [f"{team.agent.name} {ASKS}", "2 requests are waiting"]


@slow
def test_whoever_keeps_up_hears_of_each_at_once(team, heard):
    for _ in range(3):
        [held] = ask(team)
        assert heard() == [ASKS]
        team.owner.decide(held, "approve")


@slow
def test_a_pause_leaves_time_to_decide_and_holds_up_no_other_kind_of_escalation(team, heard):
    team.configure(escalation={"after": "1m", "expire": "1m"})
    ask(team, 2)
    run = team.agent.open()
    run.report("deploy", run.ask("deploy"), "unknown")
    assert sorted(heard()) == [ASKS, "has a step whose outcome is unknown"]
    assert heard(0.55) == [ASKS]


@slow
def test_someone_with_several_roles_is_told_once(team, heard):
    team.set_person("backup", roles=["approver", "administrator"])
    team.configure(notify=[{"email": f"{team.owner.name.upper()}@example.com"}])
    ask(team)
    assert (heard(), heard(16), heard(15), heard(0, "backup")) == ([ASKS], [REMINDS], [], [REMINDS])
    assert (heard(16), heard(0, "backup"), heard(0, "admin")) == ([], [], [REMINDS])


def test_quiet_hours_hold_notices_back_while_the_escalation_reaches_someone_else(team, heard):
    quiet(team, "owner")
    team.set_person("owner", groups=["finance"])
    ask(team, 2)
    assert (heard(), heard(16), heard(15), heard(0, "backup")) == ([], [], [], [REMINDS])
    assert (heard(85), heard(5)) == ([], ["2 requests are waiting"])


@slow
def test_the_last_reminder_comes_through_when_all_whom_it_is_for_are_quiet(team, heard):
    quiet(team, "owner", "backup", "admin")
    ask(team)
    assert (heard(), heard(16), heard(15), heard(0, "backup")) == ([], [], [], [])
    assert (heard(15), heard(0, "backup"), heard(0, "admin")) == ([REMINDS],) * 3


@slow
def test_it_does_so_too_for_someone_who_is_every_level_by_themselves(team, heard):
    team.configure(owner=team.name("admin"), backups=[])
    quiet(team, "admin")
    ask(team)
    assert [heard(minutes, "admin") for minutes in (0, 16, 15)] == [[], [], [REMINDS]]


@slow
def test_so_does_a_request_that_expires_before_any_reminder(team, heard):
    team.configure(escalation={"after": "10m", "expire": "10m"})
    quiet(team, "owner")
    ask(team)
    assert heard() == [ASKS]


@slow
def test_a_digest_comes_at_its_time_and_ending_it_releases_what_it_held(team, heard):
    team.configure(escalation={"after": "9h", "expire": "24h"})
    choose(team, "owner", digest_at=in_hours(1))
    ask(team, 3)
    assert (heard(), heard(58), heard(3)) == ([], [], ["3 requests are waiting"])
    ask(team)
    assert heard(60) == []
    choose(team, "owner", digest_at="")
    assert heard() == [ASKS]


@slow
def test_a_summary_goes_to_no_deactivated_person(team, heard):
    ask(team, 3)
    heard()
    team.set_person("owner", active=False)
    assert (heard(3), models.Delivery.objects.get(type="summary").state) == ([], "dropped")


@slow
def test_a_person_turns_a_channel_off_but_never_the_last(team, heard, mailoutbox):
    team.set_person("owner", notify=[{"email": "phone@example.com"}])
    assert "Keep at least one" in choose(team, "owner", channels=[]).text
    assert "two different times" in choose(team, "owner", quiet_from="22:00").text
    assert "Write times such as" in choose(team, "owner", digest_at="noon").text
    assert "You saved" in choose(team, "owner", channels=["email:phone@example.com"]).text
    ask(team)
    assert (heard(), [mail.to for mail in mailoutbox]) == ([], [["phone@example.com"]])
    team.set_person("owner", notify=[])
    ask(team)
    assert heard() == [ASKS]


@pytest.mark.parametrize(
    ("now", "until"),
    [
        ("2027-03-27 20:59", None),
        ("2027-03-27 21:00", "2027-03-28 05:00"),  # the clocks go forward in that night
        ("2027-03-28 04:59", "2027-03-28 05:00"),
        ("2027-03-28 05:00", None),
    ],
)
def test_quiet_hours_follow_the_clocks_of_their_zone(now, until):
    now, until = (moment and datetime.fromisoformat(moment).replace(tzinfo=UTC) for moment in (now, until))
    assert Preferences(zone="Europe/Berlin", quiet_hours=(time(22), time(7))).held_until(now, now) == until
